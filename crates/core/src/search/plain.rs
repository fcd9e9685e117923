//! The plain order: keep going with the current lane, or else run the oldest ready event.
//! Schedules are departures from it, so it must never change.

use std::iter;

use super::Event;
use crate::model::{LaneId, LaneKey, Map};

/// After this many steps in a row, a lane gives way to the oldest ready event. If it goes on all
/// the same, the count starts again, so that a long head start takes few forced choices.
pub(super) const FAIRNESS_BOUND: u64 = 200;

/// An event that gives way lets this many steps go first, as tokio polls this many tasks
/// before a test's body.
const MOST_STEPS_AHEAD: u64 = 61;

/// A lane's place in the line of ready events.
#[derive(Clone, Copy, Default)]
struct Slot {
    event: Option<Event>,
    /// Steps that had been taken when it became ready.
    since: u64,
    older: Option<LaneId>,
    newer: Option<LaneId>,
    has_been_ready: bool,
}

#[derive(Default)]
pub(super) struct PlainOrder {
    /// The slot of each lane. Those with an event are linked from the oldest to the newest.
    slots: Vec<Slot>,
    oldest: Option<LaneId>,
    newest: Option<LaneId>,
    len: usize,
    lanes: Map<LaneKey, LaneId>,
    steps: u64,
    fair_after: u64,
    current: LaneId,
    streak: u64,
}

impl PlainOrder {
    pub fn new(fair_after: u64) -> Self {
        Self { fair_after, ..Self::default() }
    }

    pub fn add(&mut self, event: Event) {
        let lane = event.lane;
        if self.slots.len() <= lane.index() {
            self.slots.resize(lane.index() + 1, Slot::default());
        }
        self.remove(lane);
        let slot = &mut self.slots[lane.index()];
        if !slot.has_been_ready {
            self.lanes.insert(event.key.lane, lane);
        }
        let (since, older) = (self.steps, self.newest);
        *slot = Slot { event: Some(event), since, older, newer: None, has_been_ready: true };
        match older {
            Some(older) => self.slots[older.index()].newer = Some(lane),
            None => self.oldest = Some(lane),
        }
        self.newest = Some(lane);
        self.len += 1;
    }

    pub fn remove(&mut self, lane: LaneId) -> Option<Event> {
        let slot = self.slots.get_mut(lane.index())?;
        let (event, older, newer) = (slot.event.take()?, slot.older, slot.newer);
        match older {
            Some(older) => self.slots[older.index()].newer = newer,
            None => self.oldest = newer,
        }
        match newer {
            Some(newer) => self.slots[newer.index()].older = older,
            None => self.newest = older,
        }
        self.len -= 1;
        Some(event)
    }

    /// Removes the event of `lane`, which runs now.
    pub fn take(&mut self, lane: LaneId) -> Option<Event> {
        let goes_on = lane == self.current && self.streak < FAIRNESS_BOUND;
        self.streak = if goes_on { self.streak + 1 } else { 1 };
        self.current = lane;
        self.steps += 1;
        self.remove(lane)
    }

    pub fn choice(&self) -> Option<LaneId> {
        let may_go_on = self.streak < FAIRNESS_BOUND && !self.is_late();
        if may_go_on && self.is_ready(self.current) && !self.gives_way(self.current) {
            return Some(self.current);
        }
        let oldest = self.oldest?;
        let may_wait = self.steps - self.slots[oldest.index()].since < MOST_STEPS_AHEAD;
        self.ready_lanes().find(|&lane| !(may_wait && self.gives_way(lane))).or(self.oldest)
    }

    fn gives_way(&self, lane: LaneId) -> bool {
        self.slots[lane.index()].event.is_some_and(|event| event.gives_way)
    }

    /// The oldest event, if fairness demands that it runs now.
    pub fn starving(&self) -> Option<LaneId> {
        let oldest = self.oldest?;
        let waited = self.steps - self.slots[oldest.index()].since;
        (waited >= FAIRNESS_BOUND || self.is_late()).then_some(oldest)
    }

    /// Whether the run has come so near to its step limit that every choice must be fair.
    pub fn is_late(&self) -> bool {
        self.steps >= self.fair_after
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn current(&self) -> LaneId {
        self.current
    }

    pub fn is_ready(&self, lane: LaneId) -> bool {
        matches!(self.slots.get(lane.index()), Some(Slot { event: Some(_), .. }))
    }

    /// Whether `event` is still ready. Its lane may have been given to another since.
    pub fn has_event(&self, event: &Event) -> bool {
        let own = self.slots.get(event.lane.index()).and_then(|slot| slot.event);
        own.is_some_and(|own| (own.key, own.action) == (event.key, event.action))
    }

    /// The lanes that are ready, oldest first.
    pub fn ready_lanes(&self) -> impl Iterator<Item = LaneId> {
        iter::successors(self.oldest, |lane| self.slots[lane.index()].newer)
    }

    /// The key of a lane that is ready.
    pub fn key_of(&self, lane: LaneId) -> Option<LaneKey> {
        Some(self.slots.get(lane.index())?.event?.key.lane)
    }

    pub fn lane_of(&self, key: LaneKey) -> Option<LaneId> {
        self.lanes.get(&key).copied()
    }
}
