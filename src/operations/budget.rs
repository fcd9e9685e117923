//! Bounds the judge's work. In a run that is counted in steps, so that a replay gets as far.

use std::time::{Duration, Instant};

use super::patience::{Patience, steps};
use crate::wrap::reach::in_run;

/// A step in which a timer ticks or a task spins takes far less time than one of a call.
const IDLE_STEPS_PER_STEP: u64 = 20;

#[derive(Clone, Copy)]
pub(super) struct Quota {
    pub steps: u64,
    pub time_outside_a_run: Duration,
}

pub(super) struct Budget<'a> {
    patience: &'a Patience,
    last_step: u64,
    deadline: Instant,
}

impl<'a> Budget<'a> {
    pub fn begin(patience: &'a Patience, quota: Quota) -> Self {
        let last_step = weighted_steps(patience) + quota.steps;
        Self { patience, last_step, deadline: Instant::now() + quota.time_outside_a_run }
    }

    pub fn is_spent(&self) -> bool {
        if in_run() {
            weighted_steps(self.patience) >= self.last_step
        } else {
            Instant::now() >= self.deadline
        }
    }
}

fn weighted_steps(patience: &Patience) -> u64 {
    let idle = patience.idle_steps();
    steps().saturating_sub(idle) + idle / IDLE_STEPS_PER_STEP
}
