//! The kinds of aim, and the order in which they take turns.

use self::Tactic::{BreakOnce, Free, Hold, ShuffleMany, ShuffleOne, ShuffleRequests};
use super::{
    Aim, SeededRng, Trap,
    atlas::Atlas,
    holds,
    shuffles::{self, Reach},
    tries::Tries,
};
use crate::model::Interest::{self, Branching, Break, Major, Minor, Private, Request};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tactic {
    /// Holds the lanes that come to a context of this interest.
    Hold(Interest),
    /// Shuffles the operations on one object.
    ShuffleOne,
    /// Shuffles those on several objects together.
    ShuffleMany,
    /// Shuffles all the requests to servers.
    ShuffleRequests,
    /// Breaks a connection at one place.
    BreakOnce,
    /// Makes no stop, and leaves the run to its seed.
    Free,
}

/// Most races need one stop, so holds come first. The length shares no factor with the portfolio's,
/// so each tactic meets each of its recipes.
#[rustfmt::skip]
const TURNS: [Tactic; 21] = [
    Hold(Major), Hold(Major), Hold(Branching), ShuffleMany, Hold(Major), ShuffleOne, Free,
    Hold(Major), ShuffleMany, Hold(Minor), ShuffleOne, Free, Hold(Major), Hold(Branching),
    ShuffleMany, Hold(Private), Hold(Major), ShuffleOne, Free, Hold(Minor), ShuffleMany,
];

/// A test whose requests to servers can overlap gives these as many runs as all of the above. So does
/// one whose connections may break, to the next.
const TURNS_OF_REQUESTS: [Tactic; 3] = [Hold(Request), Hold(Request), ShuffleRequests];
const TURNS_OF_BREAKS: [Tactic; 1] = [BreakOnce];

/// What each tactic has tried so far.
#[derive(Clone, Default)]
pub(super) struct Tactics {
    holds: Tries,
    shuffles: Tries,
}

impl Tactics {
    /// The aim of the run with this number.
    pub fn aim(&mut self, run: u64, atlas: &Atlas, rng: &mut SeededRng) -> Aim {
        let extras = [(Request, &TURNS_OF_REQUESTS[..]), (Break, &TURNS_OF_BREAKS)].into_iter();
        let extras = extras.filter(|&(interest, _)| atlas.spots_to_hold(interest).next().is_some());
        let tables = Vec::from_iter(extras.map(|(_, turns)| turns).chain([&TURNS[..]]));
        let (turns, turn) = (tables[run as usize % tables.len()], run / tables.len() as u64);
        let tactic = turns[(turn % turns.len() as u64) as usize];
        let usual = Aim {
            is_side_by_side: !rng.one_in(if tactic == Free { 2 } else { 6 }),
            longest_turn: if rng.one_in(2) { atlas.longest_turn() } else { 0 },
            ..Aim::default()
        };
        // A test with nothing for this tactic has the run for the first that it does have something for.
        let mut tactics = [tactic, Hold(Major), Hold(Minor)].into_iter();
        tactics.find_map(|tactic| self.aim_as(tactic, &usual, atlas, rng)).unwrap_or(usual)
    }

    /// Whether lanes have been held at every context of this `interest`.
    pub fn has_held_all(&self, interest: Interest, atlas: &Atlas) -> bool {
        atlas.spots_to_hold(interest).all(|spot| self.holds.has_tried(spot))
    }

    fn aim_as(
        &mut self,
        tactic: Tactic,
        usual: &Aim,
        atlas: &Atlas,
        rng: &mut SeededRng,
    ) -> Option<Aim> {
        let reach = match tactic {
            Free => return Some(usual.clone()),
            BreakOnce => {
                let due = self.holds.in_turn(atlas.spots_to_hold(Break).collect(), rng);
                let spot = due.first()?;
                let is_only_break = !self.holds.has_tried(spot) || rng.one_in(2);
                self.holds.add_whole(spot);
                let skip = Trap::draw_skip(spot.all_visits().saturating_sub(1), rng);
                let first_break = Some(Trap { contexts: vec![spot.context], skip, stops: 1 });
                return Some(Aim { first_break, is_only_break, ..usual.clone() });
            }
            // Once each context has had its hold, a race that is left most likely needs several stops.
            Hold(Major) if self.has_held_all(Major, atlas) && rng.one_in(3) => {
                Reach::of_objects(usize::MAX)
            }
            Hold(Minor) if self.has_held_all(Minor, atlas) && !rng.one_in(4) => Reach::EVERYTHING,
            Hold(interest) => return holds::aim(interest, usual, atlas, &mut self.holds, rng),
            ShuffleRequests => Reach { most_objects: usize::MAX, least_interest: Request },
            ShuffleOne => Reach::of_objects(1),
            ShuffleMany => Reach::of_objects(rng.pick(&[2, 4, usize::MAX, usize::MAX])),
        };
        shuffles::aim(reach, usual, atlas, &mut self.shuffles, rng)
    }
}
