//! Aims a run at whole objects, and orders all their operations anew. That finds the races that need
//! several stops.

use std::collections::BTreeMap;

use super::{
    Aim, LaneVisits, Release, SeededRng, Trap,
    atlas::{Atlas, Spot},
    tries::Tries,
};
use crate::model::{Conflict, Interest, LaneKey, Map};

/// Objects that have at most this many visits are mostly shuffled whole, and others in a stretch of
/// the second length.
const LONGEST_WHOLE: u64 = 2_000;
const STRETCH: u64 = 96;

/// How much a shuffle takes in.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub most_objects: usize,
    pub least_interest: Interest,
}

impl Reach {
    /// Every contested context. A lane may then be stopped while it holds a lock or a permit, which
    /// alone shows what another does when it cannot get that.
    pub const EVERYTHING: Self = Self { most_objects: usize::MAX, least_interest: Interest::Minor };

    pub fn of_objects(most_objects: usize) -> Self {
        Self { most_objects, least_interest: Interest::Major }
    }
}

/// The aim for the objects whose turn it is, if there are any.
pub(super) fn aim(
    Reach { most_objects, least_interest }: Reach,
    usual: &Aim,
    atlas: &Atlas,
    tries: &mut Tries,
    rng: &mut SeededRng,
) -> Option<Aim> {
    let in_reach = atlas
        .spots
        .iter()
        .filter(|spot| (least_interest..Interest::Break).contains(&spot.interest));
    let mut by_object = Map::<u64, Vec<&Spot>>::default();
    for spot in in_reach.clone() {
        by_object.entry(atlas.object_of(spot.context)).or_default().push(spot);
    }
    // An object has a turn for each of its contexts, so a busy one is shuffled more often.
    let due = tries.in_turn(in_reach.filter(|spot| spot.has_company).collect(), rng).into_iter();
    let objects = due.filter_map(|it| Some((it, by_object.remove(&atlas.object_of(it.context))?)));
    let mut objects = Vec::from_iter(objects.take(most_objects));
    objects.truncate(atlas.affordable(objects.iter().map(|(_, spots)| atlas.visits_to(spots))));
    objects.first()?;
    objects.iter().for_each(|(spot, _)| tries.add_whole(spot));

    let spots = Vec::from_iter(objects.into_iter().flat_map(|(_, spots)| spots));
    let visits = atlas.visits_to(&spots);
    let (skip, stops) = match visits <= LONGEST_WHOLE && !rng.one_in(4) {
        true => (0, LONGEST_WHOLE),
        false => (Trap::draw_skip(visits.saturating_sub(STRETCH / 2), rng), STRETCH),
    };
    let trap = Trap { contexts: spots.iter().map(|spot| spot.context).collect(), skip, stops };
    let release = match rng.below(7) {
        0 | 1 => Release::Pos,
        2 | 3 => Release::Balanced(visits_by_lane(&spots)),
        4 => Release::ByContext,
        _ => Release::Unseen(conflicts_among(&spots, atlas)),
    };
    Some(Aim { traps: vec![trap], release, ..usual.clone() })
}

fn visits_by_lane(spots: &[&Spot]) -> Vec<LaneVisits> {
    let mut counts = BTreeMap::<LaneKey, u64>::new();
    for (lane, count) in spots.iter().flat_map(|spot| &spot.visits) {
        lane.inspect(|&lane| *counts.entry(lane).or_default() += count);
    }
    counts.into_iter().map(|(lane, count)| LaneVisits { lane, count }).collect()
}

fn conflicts_among(spots: &[&Spot], atlas: &Atlas) -> Vec<Conflict> {
    let pairs = spots.iter().flat_map(|spot| {
        spot.rivals.iter().map(|&later| Conflict { earlier: spot.context, later })
    });
    let mut seen = Vec::from_iter(pairs.filter(|it| atlas.conflicts.contains(it)));
    seen.sort();
    seen
}
