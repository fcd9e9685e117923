//! Virtual time.

use std::{cmp::Reverse, collections::BinaryHeap, time::Duration};

use super::{Run, lanes::LaneState};
use crate::{model::LaneId, strategy::LATENCY_LEVELS};

/// A run that is never idle would stop the clock for good. After this many steps, it creeps.
const STEPS_BEFORE_CREEP: u64 = 50_000;
const STEPS_PER_CREEP: u64 = 200;
pub(super) const CREEP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timer {
    deadline: Duration,
    lane: LaneId,
    ticket: u32,
}

#[derive(Default)]
pub(super) struct Clock {
    now: Duration,
    /// A timer whose future has been dropped stays until it comes to the top.
    timers: BinaryHeap<Reverse<Timer>>,
    /// The step at which the run was last idle, moved on by each creep.
    busy_since: u64,
}

impl Clock {
    #[inline]
    pub fn reset(&mut self) {
        self.timers.clear();
        (self.now, self.busy_since) = (Duration::ZERO, 0);
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// The step at which it next creeps.
    #[inline]
    pub fn creep_at(&self, max_steps: u64) -> u64 {
        self.busy_since + (max_steps / 2).clamp(STEPS_PER_CREEP, STEPS_BEFORE_CREEP)
    }

    pub fn note_creep(&mut self) {
        self.busy_since += STEPS_PER_CREEP;
    }
}

impl Run {
    pub fn now(&self) -> Duration {
        #[cfg(feature = "tokio")]
        if let Some(guests) = &self.tokio {
            return guests.elapsed();
        }
        self.clock.now
    }

    pub(super) fn latency_at(&self, level: u32) -> Duration {
        let max = self.config.latency;
        let latency = if level == LATENCY_LEVELS { max } else { max / LATENCY_LEVELS * level };
        // Tokio rounds up to a millisecond, which must not take a latency past its maximum.
        #[cfg(feature = "tokio")]
        if self.tokio.is_some() {
            return latency - Duration::from_nanos((latency.subsec_nanos() % 1_000_000).into());
        }
        latency
    }

    pub(super) fn set_timer(&mut self, id: LaneId, deadline: Duration) {
        if deadline <= self.clock.now {
            return self.make_ready(id);
        }
        let lane = self.lane(id);
        lane.state = LaneState::Sleeping;
        lane.ticket = lane.ticket.wrapping_add(1);
        let ticket = lane.ticket;
        self.clock.timers.push(Reverse(Timer { deadline, lane: id, ticket }));
    }

    pub(super) fn next_deadline(&mut self) -> Option<Duration> {
        loop {
            let Reverse(timer) = *self.clock.timers.peek()?;
            let lane = self.lane(timer.lane);
            if lane.state == LaneState::Sleeping && lane.ticket == timer.ticket {
                return Some(timer.deadline);
            }
            self.clock.timers.pop();
        }
    }

    /// Moves the clock because the run is idle.
    pub(super) fn jump_to(&mut self, now: Duration) {
        self.clock.busy_since = self.result.steps;
        self.set_time(now);
    }

    /// Each timer that is due becomes an event, so that they fire in any order.
    pub(super) fn set_time(&mut self, now: Duration) {
        self.clock.now = now;
        while self.next_deadline().is_some_and(|deadline| deadline <= now) {
            if let Some(Reverse(timer)) = self.clock.timers.pop() {
                self.make_ready(timer.lane);
            }
        }
    }
}
