//! Makes one run's aim from what is known of its test.

use std::{collections::BTreeMap, iter::repeat};

use super::{
    Aim, LaneVisits, Release, SeededRng, Trap,
    atlas::{Atlas, Spot},
};
use crate::model::{Conflict, Interest, LaneKey, Map};

/// The most stops that a hold makes. Each costs a switch of threads, and adds to the schedule.
const MOST_STOPS: u64 = 48;
/// Objects that have at most this many visits are mostly shuffled whole, and others in stretches.
const LONGEST_SHUFFLE: u64 = 2_000;
/// The most contexts that a run holds lanes at, each for its own sake.
const MOST_TRAPS: usize = 24;
/// Each visit to a trap takes time, so a run has no more traps than come to this many, but for one.
const MOST_VISITS: u64 = 3_000;
/// A loop of more atomic operations than this is taken to spin, even in a test that has more.
const LONGEST_TURN: u64 = 100_000;
/// A context with a conflict that has had only one order gets this many times its share of the runs.
const FAVOUR_FOR_ONE_WAY: f64 = 3.0;

/// The first trap of a run has lanes steered to it, so it counts for this many tries.
const TRIES_OF_A_FIRST_TRAP: u64 = 3;
/// More lanes than this may use up a runtime's threads before their rivals have had a turn.
const CROWD: usize = 4;

/// The kinds of run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tactic {
    /// Holds the lanes that come to a context of this interest, while the others go as far as they
    /// can. A race that needs one stop is hit as soon as its context has had its turn.
    Hold(Interest),
    /// Orders all the operations on one object anew, for a race that needs several stops.
    ShuffleOne,
    /// Does that for several objects together.
    ShuffleMany,
    /// Makes no stop, and leaves the run to its seed.
    Free,
}

/// How often each context has been aimed at.
#[derive(Clone, Default)]
pub(super) struct Tries {
    holds: Map<u64, u64>,
    shuffles: Map<u64, u64>,
}

impl Tries {
    pub fn has_held_at(&self, spot: &Spot) -> bool {
        self.holds.get(&spot.context).is_some_and(|&tries| tries >= TRIES_OF_A_FIRST_TRAP)
    }
}

/// The tactic whose turn it is to hold lanes at `spot`.
pub(super) fn interest_of(spot: &Spot) -> Option<Interest> {
    match spot.interest {
        interest if spot.has_company => Some(interest),
        Interest::Major => Some(Interest::Minor),
        _ => None,
    }
}

pub(super) struct Tactician<'a> {
    pub atlas: &'a Atlas,
    pub tries: &'a mut Tries,
    pub rng: SeededRng,
}

impl<'a> Tactician<'a> {
    pub fn aim(&mut self, tactic: Tactic) -> Aim {
        let usual = Aim {
            is_side_by_side: !self.rng.one_in(if tactic == Tactic::Free { 2 } else { 6 }),
            longest_turn: if self.rng.one_in(2) { self.longest_turn() } else { 0 },
            ..Aim::default()
        };
        let aim = match tactic {
            Tactic::Hold(Interest::Major) => None,
            Tactic::Hold(interest) => self.hold(interest, &usual),
            Tactic::ShuffleOne => self.shuffle(1, &usual),
            Tactic::ShuffleMany => {
                let objects = self.rng.pick(&[2, 4, usize::MAX, usize::MAX]);
                self.shuffle(objects, &usual)
            }
            Tactic::Free => return usual,
        };
        // A test with nothing of that kind has the run for the next kind that it does have.
        aim.or_else(|| self.at_major(&usual))
            .or_else(|| self.hold(Interest::Minor, &usual))
            .unwrap_or(usual)
    }

    fn longest_turn(&self) -> u64 {
        self.atlas.operations().min(LONGEST_TURN)
    }

    /// Once each context has had its hold, a race that is left most likely needs several stops.
    fn at_major(&mut self, usual: &Aim) -> Option<Aim> {
        let mut major =
            self.atlas.spots.iter().filter(|it| interest_of(it) == Some(Interest::Major));
        match major.all(|spot| self.tries.has_held_at(spot)) && self.rng.one_in(3) {
            true => self.shuffle(usize::MAX, usual),
            false => self.hold(Interest::Major, usual),
        }
    }

    fn hold(&mut self, interest: Interest, usual: &Aim) -> Option<Aim> {
        let spots = self.atlas.spots.iter().filter(|spot| interest_of(spot) == Some(interest));
        let mut spots = in_turn(spots.collect(), &self.tries.holds, &mut self.rng);
        // Holds that are far apart do not hinder each other, so a large test has several in a run.
        let among = match interest {
            Interest::Major => self.rng.pick(&[6, 16, 48]),
            _ => self.rng.pick(&[1, 4]),
        };
        spots.truncate((spots.len() / among).clamp(1, MOST_TRAPS));
        spots.truncate(self.affordable(spots.iter().map(|spot| spot.all_visits())));
        let is_first_try = !self.tries.has_held_at(spots.first()?);
        let traps = spots.iter().map(|spot| self.trap_at(spot)).collect();
        for (spot, tries) in spots.iter().zip([TRIES_OF_A_FIRST_TRAP].into_iter().chain(repeat(1)))
        {
            *self.tries.holds.entry(spot.context).or_default() += tries;
        }
        let release = match self.rng.below(4) {
            0 => Release::Oldest,
            1 => Release::Pos,
            _ => Release::Newest,
        };
        let mut aim = Aim { traps, release, ..usual.clone() };
        if is_first_try {
            (aim.is_side_by_side, aim.longest_turn) = (true, self.longest_turn());
        }
        if is_first_try || spots[0].visits.len() > CROWD || self.rng.one_in(2) {
            aim.leads = spots[0].lanes().collect();
            aim.rivals = self.rivals_of(spots[0]);
        }
        Some(aim)
    }

    /// A lane in a loop is mostly held from some round on, and any other is mostly held at once.
    fn trap_at(&mut self, spot: &Spot) -> Trap {
        let is_in_a_loop = spot.visits.values().any(|&visits| visits > 1);
        let holds_every_visit = match is_in_a_loop {
            true => spot.all_visits() <= MOST_STOPS && self.rng.one_in(3),
            false => !self.tries.has_held_at(spot) || self.rng.one_in(2),
        };
        let (skip, stops) = match holds_every_visit {
            true => (0, MOST_STOPS),
            false => (self.skip(spot.all_visits(), 1), self.rng.pick(&[1, 4, MOST_STOPS])),
        };
        Trap { contexts: vec![spot.context], skip, stops }
    }

    /// Where a stretch of `length` visits begins. Much goes wrong at the very end of a loop.
    fn skip(&mut self, visits: u64, length: u64) -> u64 {
        let last = visits.saturating_sub(length);
        if self.rng.one_in(6) { last } else { self.rng.below(last + 1) }
    }

    /// The lanes of one context that conflicts with `spot`, other than those that come to `spot`.
    fn rivals_of(&mut self, spot: &Spot) -> Vec<LaneKey> {
        let rivals = spot.rivals.iter().filter_map(|&rival| self.atlas.spot(rival));
        let is_other = |lane: &LaneKey| !spot.visits.contains_key(&Some(*lane));
        let lanes = rivals.map(|rival| Vec::from_iter(rival.lanes().filter(is_other)));
        let mut groups = Vec::from_iter(lanes.filter(|lanes| !lanes.is_empty()));
        match groups.len() as u64 {
            0 => Vec::new(),
            count => groups.swap_remove(self.rng.below(count) as usize),
        }
    }

    fn shuffle(&mut self, most_objects: usize, usual: &Aim) -> Option<Aim> {
        let atlas = self.atlas;
        let major = atlas.spots.iter().filter(|spot| spot.interest >= Interest::Major);
        let open = major.clone().filter(|spot| spot.has_company).collect();
        let mut by_object = Map::<u64, Vec<&Spot>>::default();
        major.for_each(|spot| {
            by_object.entry(atlas.object_of(spot.context)).or_default().push(spot)
        });
        let due = in_turn(open, &self.tries.shuffles, &mut self.rng).into_iter();
        let objects =
            due.filter_map(|it| Some((it, by_object.remove(&atlas.object_of(it.context))?)));
        let mut objects = Vec::from_iter(objects.take(most_objects));
        objects.truncate(self.affordable(objects.iter().map(|(_, spots)| self.visits_to(spots))));
        for (spot, _) in &objects {
            *self.tries.shuffles.entry(spot.context).or_default() += TRIES_OF_A_FIRST_TRAP;
        }
        let spots = Vec::from_iter(objects.into_iter().flat_map(|(_, spots)| spots));
        spots.first()?;
        let visits = self.visits_to(&spots);
        let (skip, stops) = match visits <= LONGEST_SHUFFLE && !self.rng.one_in(4) {
            true => (0, LONGEST_SHUFFLE),
            false => (self.skip(visits, MOST_STOPS), 2 * MOST_STOPS),
        };
        let trap = Trap { contexts: spots.iter().map(|spot| spot.context).collect(), skip, stops };
        Some(Aim { traps: vec![trap], release: self.release_among(&spots), ..usual.clone() })
    }

    /// No one run comes to all the contexts that any has, so their sum can be far too high.
    fn visits_to(&self, spots: &[&Spot]) -> u64 {
        self.atlas.operations().min(spots.iter().map(|spot| spot.all_visits()).sum())
    }

    /// How many of the traps or objects that have these `visits` one run can take.
    fn affordable(&self, visits: impl Iterator<Item = u64>) -> usize {
        let mut sum = 0;
        let fits = |visits: &u64| {
            sum += visits;
            sum.min(self.atlas.operations()) <= MOST_VISITS
        };
        visits.take_while(fits).count().max(1)
    }

    fn release_among(&mut self, spots: &[&Spot]) -> Release {
        match self.rng.below(7) {
            0 | 1 => Release::Pos,
            2 | 3 => Release::Balanced(visits_by_lane(spots)),
            4 => Release::ByContext,
            _ => {
                let pairs = spots.iter().flat_map(|spot| {
                    spot.rivals.iter().map(|&later| Conflict { earlier: spot.context, later })
                });
                let mut seen = Vec::from_iter(pairs.filter(|it| self.atlas.conflicts.contains(it)));
                seen.sort();
                Release::Unseen(seen)
            }
        }
    }
}

fn visits_by_lane(spots: &[&Spot]) -> Vec<LaneVisits> {
    let mut counts = BTreeMap::<LaneKey, u64>::new();
    for (lane, count) in spots.iter().flat_map(|spot| &spot.visits) {
        lane.inspect(|&lane| *counts.entry(lane).or_default() += count);
    }
    counts.into_iter().map(|(lane, count)| LaneVisits { lane, count }).collect()
}

/// Sorts `spots` so that those come first which have had the fewest `tries` for their shares.
///
/// Half of the shares are spread over all of them. The other half are first spread over the lines at
/// which the user's code spawns, or a short task of theirs would be lost among their dependencies.
fn in_turn<'a>(spots: Vec<&'a Spot>, tries: &Map<u64, u64>, rng: &mut SeededRng) -> Vec<&'a Spot> {
    let mut by_origin = Map::<u64, f64>::default();
    for origin in spots.iter().filter_map(|spot| spot.own_origin) {
        *by_origin.entry(origin).or_default() += 1.0;
    }
    let even_share = 1.0 / spots.len() as f64;
    let due = |spot: &'a Spot| {
        let of_origin = spot.own_origin.map(|it| by_origin[&it] * by_origin.len() as f64);
        let favour = if spot.one_way_rivals > 0 { FAVOUR_FOR_ONE_WAY } else { 1.0 };
        let share = (even_share + of_origin.map_or(0.0, f64::recip)) * favour;
        let chance = f64::from(rng.word()) / f64::from(u32::MAX) * TRIES_OF_A_FIRST_TRAP as f64;
        ((tries.get(&spot.context).map_or(0.0, |&tries| tries as f64) + chance) / share, spot)
    };
    let mut spots = Vec::from_iter(spots.into_iter().map(due));
    spots.sort_unstable_by(|one, other| one.0.total_cmp(&other.0));
    spots.into_iter().map(|(_, spot)| spot).collect()
}
