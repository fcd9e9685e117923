//! How long a run waits for a wake-up from outside.

use std::time::Duration;

use crate::executor::RunResult;

/// How long a stalled run waits for a real thread to wake it. Most deadlocks are real, so after one
/// wait in vain there are no more, until a thread does wake a task.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WakeTimeout {
    /// No run has waited yet.
    #[default]
    Initial,
    /// The last wait brought nothing.
    WaitedInVain,
    /// The last wait ended with a wake-up.
    WokenByThread,
}

impl WakeTimeout {
    /// How long the next run waits.
    #[inline]
    pub fn get(self) -> Duration {
        match self {
            Self::Initial => Duration::from_millis(250),
            Self::WaitedInVain => Duration::ZERO,
            Self::WokenByThread => Duration::from_secs(2),
        }
    }

    /// Takes note of how a run's waits ended.
    #[inline]
    pub fn learn_from(&mut self, result: &RunResult) {
        if result.waited_in_vain {
            *self = Self::WaitedInVain;
        } else if result.notices.foreign_wake {
            *self = Self::WokenByThread;
        }
    }
}
