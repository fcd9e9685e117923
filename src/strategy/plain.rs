//! The plain order: keep going with the current lane, or else run the oldest ready event.
//! Schedules are departures from it, so it must never change.

use std::collections::BTreeMap;

use super::Event;
use crate::report::{LaneId, LaneKey, Map};

/// After this many steps in a row, a lane gives way to the oldest ready event.
pub(super) const FAIRNESS_BOUND: u64 = 200;

struct Ready {
    event: Event,
    /// Steps that had been taken when it became ready.
    since: u64,
}

#[derive(Default)]
pub(super) struct PlainOrder {
    by_arrival: BTreeMap<u64, Ready>,
    /// For each lane, the arrival number of its ready event.
    arrivals: Vec<Option<u64>>,
    lanes: Map<LaneKey, LaneId>,
    arrived: u64,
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
        if self.arrivals.len() <= lane.index() {
            self.arrivals.resize(lane.index() + 1, None);
        }
        self.lanes.insert(event.moment.lane, lane);
        self.arrived += 1;
        self.arrivals[lane.index()] = Some(self.arrived);
        self.by_arrival.insert(self.arrived, Ready { event, since: self.steps });
    }

    pub fn remove(&mut self, lane: LaneId) -> Option<Event> {
        let arrival = self.arrivals.get_mut(lane.index())?.take()?;
        Some(self.by_arrival.remove(&arrival)?.event)
    }

    /// Removes the event of `lane`, which runs now.
    pub fn take(&mut self, lane: LaneId) -> Option<Event> {
        self.streak = if lane == self.current { self.streak + 1 } else { 1 };
        self.current = lane;
        self.steps += 1;
        self.remove(lane)
    }

    pub fn choice(&self) -> Option<LaneId> {
        let may_go_on = self.streak < FAIRNESS_BOUND && self.steps < self.fair_after;
        if may_go_on && self.is_ready(self.current) {
            return Some(self.current);
        }
        self.by_arrival.values().next().map(|oldest| oldest.event.lane)
    }

    /// The oldest event, if fairness demands that it runs now.
    pub fn starving(&self) -> Option<LaneId> {
        let oldest = self.by_arrival.values().next()?;
        let waited = self.steps - oldest.since;
        (waited >= FAIRNESS_BOUND || self.steps >= self.fair_after).then_some(oldest.event.lane)
    }

    pub fn len(&self) -> usize {
        self.by_arrival.len()
    }

    pub fn current(&self) -> LaneId {
        self.current
    }

    pub fn is_ready(&self, lane: LaneId) -> bool {
        self.arrivals.get(lane.index()).is_some_and(Option::is_some)
    }

    pub fn ready_lanes(&self) -> impl Iterator<Item = LaneId> {
        self.by_arrival.values().map(|ready| ready.event.lane)
    }

    pub fn lane_of(&self, key: LaneKey) -> Option<LaneId> {
        self.lanes.get(&key).copied()
    }
}
