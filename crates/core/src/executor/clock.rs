//! Virtual time.

use std::{cmp::Reverse, collections::BinaryHeap, time::Duration};

use super::lanes::{LaneState, Lanes};
use crate::model::LaneId;

/// A run that is never idle would stop the clock for good. After this many steps, the clock creeps:
/// it moves a little at a time, although lanes are ready.
const STEPS_BEFORE_CREEP: u64 = 50_000;
pub(super) const STEPS_PER_CREEP: u64 = 200;
/// How far the clock of a busy run moves at a time.
pub(super) const CREEP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timer {
    deadline: Duration,
    lane: LaneId,
    /// Which of the lane's sleeps the timer ends.
    sleep: u32,
}

#[derive(Default)]
pub struct Clock {
    now: Duration,
    /// A timer whose future has been dropped stays until it comes to the top.
    timers: BinaryHeap<Reverse<Timer>>,
    /// The step at which the run was last idle, moved on by each creep.
    busy_since: u64,
    /// Whether the clock creeps as soon as the run is busy.
    is_hurried: bool,
}

impl Clock {
    pub(super) fn reset(&mut self) {
        self.timers.clear();
        (self.now, self.busy_since, self.is_hurried) = Default::default();
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// The step at which the clock next creeps.
    pub(super) fn creep_at(&self) -> u64 {
        self.busy_since + if self.is_hurried { STEPS_PER_CREEP } else { STEPS_BEFORE_CREEP }
    }

    /// For how many steps the run has not been idle, at the step `now`.
    pub(super) fn busy_steps(&self, now: u64) -> u64 {
        now.saturating_sub(self.busy_since)
    }

    /// Whether the run has not been idle in the second half of its first `steps`.
    pub(super) fn has_been_busy(&self, steps: u64) -> bool {
        self.busy_since <= steps.div_ceil(2)
    }

    /// Has the clock creep from here on, if the run has reached `limit` with little room to creep
    /// and so may be spinning on a timer. Gives false if that cannot help.
    pub(super) fn hurry(&mut self, limit: u64, has_hidden_timers: bool, lanes: &Lanes) -> bool {
        if limit >= 2 * STEPS_BEFORE_CREEP || !self.has_been_busy(limit) {
            return false;
        }
        let reach = self.now.saturating_add(CREEP * (limit / STEPS_PER_CREEP + 1) as u32);
        let is_near = has_hidden_timers || self.next_deadline(lanes).is_some_and(|at| at <= reach);
        if is_near {
            (self.is_hurried, self.busy_since) = (true, limit.saturating_sub(STEPS_PER_CREEP));
        }
        is_near
    }

    pub(super) fn note_creep(&mut self) {
        self.busy_since += STEPS_PER_CREEP;
    }

    pub(super) fn set_timer(&mut self, lane: LaneId, deadline: Duration, lanes: &mut Lanes) {
        if deadline <= self.now {
            return lanes.make_ready(lane);
        }
        lanes.sleep(lane);
        self.timers.push(Reverse(Timer { deadline, lane, sleep: lanes[lane].sleeps }));
    }

    pub fn next_deadline(&mut self, lanes: &Lanes) -> Option<Duration> {
        loop {
            let Reverse(timer) = *self.timers.peek()?;
            let lane = &lanes[timer.lane];
            if lane.state == LaneState::Sleeping && lane.sleeps == timer.sleep {
                return Some(timer.deadline);
            }
            self.timers.pop();
        }
    }

    /// Moves the clock to `now`, because the run is idle at `step`.
    pub fn jump_to(&mut self, now: Duration, step: u64, lanes: &mut Lanes) {
        self.busy_since = step;
        self.move_to(now, lanes);
    }

    /// Moves the clock to `now`. Each timer that is due becomes an event, so that they fire in any
    /// order.
    pub fn move_to(&mut self, now: Duration, lanes: &mut Lanes) {
        self.now = now;
        while self.next_deadline(lanes).is_some_and(|deadline| deadline <= now)
            && let Some(Reverse(timer)) = self.timers.pop()
        {
            lanes.make_ready(timer.lane);
        }
    }
}
