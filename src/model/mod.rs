//! Sites, lanes, steps, choices, traces and schedules, as plain data.

mod briefing;
mod chain;
mod choice_kind;
mod conditions;
mod coverage;
mod departure;
mod error_text;
mod exits;
mod fault;
mod hash;
mod place;
mod prose;
mod schedule;
mod step;
mod trace;

pub use fault::FailureKind;
pub use schedule::{ParseScheduleError, Schedule};

pub(crate) use briefing::{Briefing, Observed};
#[cfg(interleavings_command)]
pub(crate) use briefing::{ContextUse, Pilot, StopPoint};
pub(crate) use chain::{Access, Call, Chain, Dependency, End, Route, Selection, Touch};
pub(crate) use choice_kind::{ChoiceKind, Role};
pub(crate) use conditions::Conditions;
pub(crate) use coverage::{Coverage, Notices};
pub(crate) use departure::{Departure, Position};
pub(crate) use error_text::{Wording, without_backtrace};
#[cfg(interleavings_command)]
pub(crate) use exits::Exit;
pub(crate) use exits::Exits;
pub(crate) use fault::{BugKey, Fault};
pub(crate) use hash::{Map, Set, mix};
pub(crate) use place::{Place, Site};
pub(crate) use prose::{counted, excerpt, shell_quoted};
pub(crate) use schedule::{Choices, Forced, Mark};
pub(crate) use step::{Action, LaneId, LaneKey, Step, StepKey};
pub(crate) use trace::{Branch, Entry, Trace};
