//! How long a round waits for a blocking job that may itself be waiting for the run.
//!
//! Nothing tells such a job from a slow one, so a round gives it a whole second. To spare a test that
//! always has one a second for each run, the wait is cut short once that is the pattern. Only whole
//! waits count as evidence, and only a job that is seen to be blocked is cut short, so a job that
//! sleeps or computes is treated alike whatever came before.

use std::{cell::Cell, time::Duration};

use interleavings_core::model::Site;

pub(super) const WHOLE_WAIT: Duration = Duration::from_secs(1);
pub(super) const SHORT_WAIT: Duration = Duration::from_millis(5);
/// How many runs in a row must spend a whole wait on a blocked job.
const PATTERN: u32 = 2;
/// After this many runs with short waits, a whole wait checks that the pattern still holds.
const SHORT_RUNS: u32 = 100;

/// How many of the harness's runs in a row have given up on a blocked job.
#[derive(Clone, Copy)]
struct Streak {
    harness: Site,
    runs: u32,
}

thread_local!(static STREAK: Cell<Option<Streak>> = const { Cell::new(None) });

pub(super) struct JobWait(Streak);

impl JobWait {
    pub fn new(harness: Site) -> Self {
        let streak = STREAK.take().filter(|streak| streak.harness == harness);
        Self(streak.unwrap_or(Streak { harness, runs: 0 }))
    }

    pub fn is_short(&self) -> bool {
        self.0.runs >= PATTERN
    }

    /// This run has given up on a job that was blocked.
    pub fn note_blocked(&self) {
        let runs = if self.0.runs == PATTERN + SHORT_RUNS { PATTERN - 1 } else { self.0.runs + 1 };
        STREAK.set(Some(Streak { runs, ..self.0 }));
    }
}
