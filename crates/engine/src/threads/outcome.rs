//! How a run has ended, on its way to whoever launched it.

use std::{
    sync::{
        Condvar, Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use interleavings_core::{process::Ended, sync::lock};

const REPORT_EVERY: Duration = Duration::from_millis(100);

pub struct Outcome {
    pub ended: Ended,
    /// The run's threads stay blocked for good. Otherwise they go on outside any run, and a hosted
    /// `block_on` unwinds.
    pub is_frozen: bool,
}

#[derive(Default)]
pub struct Outlet {
    /// Is called first, on the thread that ends the run.
    pub listener: OnceLock<fn(&mut Outcome)>,
    steps: AtomicU64,
    outcome: Mutex<Option<Outcome>>,
    filled: Condvar,
}

impl Outlet {
    pub fn note_steps(&self, steps: u64) {
        self.steps.store(steps, Relaxed);
    }

    pub fn deliver(&self, mut outcome: Outcome) {
        self.listener.get().inspect(|listener| listener(&mut outcome));
        *lock(&self.outcome) = Some(outcome);
        self.filled.notify_one();
    }

    pub fn wait(&self, mut progress: impl FnMut(u64)) -> Outcome {
        loop {
            let wait = self
                .filled
                .wait_timeout_while(lock(&self.outcome), REPORT_EVERY, |slot| slot.is_none());
            if let Some(outcome) = wait.unwrap_or_else(PoisonError::into_inner).0.take() {
                return outcome;
            }
            progress(self.steps.load(Relaxed));
        }
    }
}
