//! What a campaign found, as plain data, and its text, JSON and HTML forms.

mod columns;
mod departure;
mod explanation;
mod failure;
mod fault;
mod hash;
#[cfg(feature = "files")]
pub(crate) mod html;
#[cfg(feature = "files")]
pub(crate) mod json;
mod place;
mod prose;
mod schedule;
mod step;
mod summary;
mod table;
mod text;
mod trace;

pub use failure::{Failure, Race};
pub use fault::FailureKind;
pub use schedule::{ParseScheduleError, Schedule};
pub use summary::Report;

pub(crate) use departure::{ChoiceKind, Departure, Position};
pub(crate) use failure::{Bug, Diagnosis, Pair};
pub(crate) use fault::{BugKey, Fault};
pub(crate) use hash::{Map, Set, mix};
pub(crate) use place::{Place, Site};
pub(crate) use prose::counted;
pub(crate) use schedule::{Choices, Forced, Mark};
pub(crate) use step::{Action, LaneId, LaneKey, Moment, Step};
pub(crate) use summary::{Coverage, Findings, Invocation, Notices, Summary};
pub(crate) use trace::{Branch, Entry, Trace};
