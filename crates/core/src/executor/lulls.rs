//! Ends the waits for other lanes to go as far as they can, if those tick or spin for good.

use std::time::Duration;

use super::{
    clock::{CREEP, Clock, STEPS_PER_CREEP},
    lanes::{LaneState, Lanes},
};
use crate::model::LaneId;

/// Lanes that have kept busy through this many steps of a lull may be spinning on one that sleeps. So
/// the clock then creeps, twice as far each time.
const STEPS_BEFORE_CREEP: u64 = 6_000;

struct Lull {
    lane: LaneId,
    /// Which of the lane's sleeps it is.
    sleep: u32,
    /// The step at which it ends, however busy the run is.
    last_step: u64,
    next_creep: u64,
    stride: Duration,
}

#[derive(Default)]
pub(super) struct Lulls(Vec<Lull>);

impl Lulls {
    /// Bounds the sleep or the `settle` that `lane` has begun at the step `now`.
    pub fn add(&mut self, lane: LaneId, now: u64, most_steps: u64, lanes: &Lanes) {
        self.0.retain(|lull| lull.lane != lane);
        let (last_step, next_creep) = (now + most_steps, now + STEPS_BEFORE_CREEP);
        self.0.push(Lull { lane, sleep: lanes[lane].sleeps, last_step, next_creep, stride: CREEP });
    }

    /// Ends those that are overdue at the step `now`, and forgets those that are over.
    pub fn end_overdue(&mut self, now: u64, lanes: &mut Lanes) {
        self.0.retain(|&Lull { lane, sleep, last_step, .. }| {
            let is_waiting = matches!(lanes[lane].state, LaneState::Sleeping | LaneState::Settling)
                && lanes[lane].sleeps == sleep;
            if is_waiting && last_step <= now {
                lanes.wake_early(lane);
            }
            is_waiting && last_step > now
        });
    }

    /// How far the clock is to creep at the step `now`, if at all.
    pub fn creep(&mut self, now: u64, clock: &Clock) -> Option<Duration> {
        let lull = self.0.iter_mut().find(|lull| lull.next_creep <= now)?;
        let stride = lull.stride;
        lull.next_creep = now + STEPS_PER_CREEP;
        (clock.busy_steps(now) >= STEPS_BEFORE_CREEP).then(|| {
            lull.stride = stride.saturating_mul(2);
            stride
        })
    }

    /// The step at which one of them next needs a look.
    pub fn next_check(&self) -> u64 {
        self.0.iter().map(|lull| lull.last_step.min(lull.next_creep)).min().unwrap_or(u64::MAX)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
