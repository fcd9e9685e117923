//! Why a harness could not do its work.

use interleavings_core::campaign::{BadVariable, MissedAim};

use crate::isolate::{Isolation, Unavailable};

/// The settings were bad, or the runs could not be made or missed their aim. A failing run is never
/// an `Error`: it is in the report.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value that was given to the [`Harness`](crate::Harness) is out of range.
    #[error("the harness has {name} = {value}: {reason}")]
    #[non_exhaustive]
    Setting {
        /// The method that set it.
        name: &'static str,
        /// The value that it was given.
        value: String,
        /// What is wrong with the value.
        reason: String,
    },
    /// An environment variable cannot be used.
    #[error("{name}={value:?}: {reason}")]
    #[non_exhaustive]
    Variable {
        /// The variable's name, such as `INTLVR`.
        name: &'static str,
        /// Its value, or the start of a long one.
        value: String,
        /// What is wrong with the value.
        reason: String,
    },
    /// The schedule's choices could not be made, so the run, which passed, was another one.
    #[error("{}", MissedAim::ScheduleDoesNotFit)]
    ScheduleDoesNotFit,
    /// Every run passed, but a condition given to [`sometimes`](crate::sometimes) was true in none.
    #[error("{}", MissedAim::NeverTrue { conditions: conditions.clone(), runs: *runs })]
    #[non_exhaustive]
    NeverTrue {
        /// The label and the line of each condition.
        conditions: Vec<String>,
        /// How many runs were made.
        runs: u64,
    },
    /// The runs cannot be isolated as asked, on this platform or from this caller.
    #[error("cannot use `Isolation::{level:?}`: {reason}")]
    #[non_exhaustive]
    Isolation {
        /// The level that was asked for.
        level: Isolation,
        /// What stands in the way.
        reason: String,
    },
    /// The system would not start a thread, for a job or for an isolated run.
    #[error("cannot start a thread: {reason}. Use fewer jobs, or raise the system's limits.")]
    #[non_exhaustive]
    Thread {
        /// The system's error.
        reason: String,
    },
}

impl Error {
    pub(super) fn variable(BadVariable { name, value, reason }: BadVariable) -> Self {
        Self::Variable { name, value, reason }
    }

    pub(super) fn missed(aim: MissedAim) -> Self {
        match aim {
            MissedAim::ScheduleDoesNotFit => Self::ScheduleDoesNotFit,
            MissedAim::NeverTrue { conditions, runs } => Self::NeverTrue { conditions, runs },
        }
    }

    pub(super) fn unavailable(level: Isolation, unavailable: Unavailable) -> Self {
        match unavailable {
            Unavailable::Thread(reason) => Self::Thread { reason },
            Unavailable::Process(reason) => Self::Isolation { level, reason },
        }
    }
}
