//! The lanes that an aimed run has stopped. Each shows the operation that it will make next.

use super::{Choice, Release, SeededRng};
use crate::model::{Conflict, LaneId, LaneKey, Map, mix};

/// An operation that a lane is about to make.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub lane: LaneId,
    key: LaneKey,
    context: u64,
    object: usize,
    priority: u32,
}

pub(super) struct Held {
    /// The oldest comes first.
    lanes: Vec<Pending>,
    release: Release,
    rng: SeededRng,
    /// Gives the contexts their priorities.
    salt: u64,
    /// The last operation on each object that has gone through a trap.
    last_on: Map<usize, Pending>,
    /// How many more visits each lane is expected to make.
    visits_left: Map<LaneKey, u64>,
}

impl Held {
    pub fn new(release: Release, mut rng: SeededRng) -> Self {
        let expected = if let Release::Balanced(visits) = &release { &visits[..] } else { &[] };
        let visits_left = expected.iter().map(|it| (it.lane, it.count)).collect();
        let salt = rng.wide_word();
        Self { lanes: Vec::new(), release, rng, salt, last_on: Map::default(), visits_left }
    }

    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    pub fn contains(&self, lane: LaneId) -> bool {
        self.lanes.iter().any(|held| held.lane == lane)
    }

    /// Holds the lane that `choice` is about.
    pub fn add(&mut self, choice: &Choice) {
        let Choice { lane, context, object, .. } = *choice;
        let priority = self.rng.word();
        self.lanes.push(Pending { lane, key: choice.key.lane, context, object, priority });
    }

    /// A stopped poll may go on in another of its task's lanes, if a gate has its own.
    pub fn move_newest_to(&mut self, lane: LaneId) {
        self.lanes.last_mut().into_iter().for_each(|newest| newest.lane = lane);
    }

    /// Counts a visit that no trap stops.
    pub fn note_visit(&mut self, lane: LaneKey) {
        self.visits_left.entry(lane).and_modify(|left| *left = left.saturating_sub(1));
    }

    /// Lets one lane go, whose operation is then the next to be made.
    pub fn release(&mut self) -> Option<LaneId> {
        let index = self.pick()?;
        let released = self.lanes.remove(index);
        for other in self.lanes.iter_mut().filter(|other| other.object == released.object) {
            other.priority = self.rng.word();
        }
        self.last_on.insert(released.object, released);
        self.note_visit(released.key);
        Some(released.lane)
    }

    fn pick(&mut self) -> Option<usize> {
        let (newest, lanes) = (self.lanes.len().checked_sub(1)?, self.lanes.iter().enumerate());
        let best = match &self.release {
            Release::Oldest => return Some(0),
            Release::Newest => return Some(newest),
            Release::Pos => lanes.min_by_key(|(_, it)| it.priority),
            Release::Unseen(seen) => {
                lanes.min_by_key(|(_, it)| (!self.would_be_new(it, seen), it.priority))
            }
            Release::ByContext => {
                lanes.min_by_key(|(_, it)| (mix(mix(self.salt, it.context), 0), it.priority))
            }
            Release::Balanced(_) => {
                let weight = |it: &Pending| self.visits_left.get(&it.key).map_or(1, |&n| n.max(1));
                let mut left = self.rng.below(self.lanes.iter().map(weight).sum());
                let is_drawn = |it| left.checked_sub(weight(it)).map(|rest| left = rest).is_none();
                return self.lanes.iter().position(is_drawn);
            }
        };
        best.map(|(index, _)| index)
    }

    fn would_be_new(&self, pending: &Pending, seen: &[Conflict]) -> bool {
        self.last_on.get(&pending.object).is_some_and(|last| {
            let conflict = Conflict { earlier: last.context, later: pending.context };
            last.key != pending.key && seen.binary_search(&conflict).is_err()
        })
    }
}
