//! Virtual time.

use std::{cmp::Reverse, collections::BinaryHeap, time::Duration};

use super::lanes::{LaneState, Lanes};
use crate::model::LaneId;

/// A run that is never idle would stop the clock for good. After this many steps, it creeps.
const STEPS_BEFORE_CREEP: u64 = 50_000;
const STEPS_PER_CREEP: u64 = 200;
pub(super) const CREEP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timer {
    deadline: Duration,
    lane: LaneId,
    /// Which of its lane's sleeps it ends.
    sleep: u32,
}

#[derive(Default)]
pub(crate) struct Clock {
    now: Duration,
    /// A timer whose future has been dropped stays until it comes to the top.
    timers: BinaryHeap<Reverse<Timer>>,
    /// The step at which the run was last idle, moved on by each creep.
    busy_since: u64,
}

impl Clock {
    pub(super) fn reset(&mut self) {
        self.timers.clear();
        (self.now, self.busy_since) = (Duration::ZERO, 0);
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// The step at which it next creeps.
    pub(super) fn creep_at(&self, max_steps: u64) -> u64 {
        self.busy_since + (max_steps / 2).clamp(STEPS_PER_CREEP, STEPS_BEFORE_CREEP)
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

    /// Moves on because the run is idle at `step`.
    pub fn jump_to(&mut self, now: Duration, step: u64, lanes: &mut Lanes) {
        self.busy_since = step;
        self.move_to(now, lanes);
    }

    /// Each timer that is due becomes an event, so that they fire in any order.
    pub fn move_to(&mut self, now: Duration, lanes: &mut Lanes) {
        self.now = now;
        while self.next_deadline(lanes).is_some_and(|deadline| deadline <= now)
            && let Some(Reverse(timer)) = self.timers.pop()
        {
            lanes.make_ready(timer.lane);
        }
    }
}
