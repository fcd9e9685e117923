//! What a campaign found, and its text, JSON and HTML forms.

mod columns;
mod explanation;
mod failure;
#[cfg(feature = "files")]
pub(crate) mod html;
#[cfg(feature = "files")]
pub(crate) mod json;
mod lane_names;
mod snippet;
mod summary;
mod table;
mod text;
mod verdict;
mod window;

pub use failure::{Failure, Race, SourceLine};
pub use summary::Report;

pub(crate) use failure::{Bug, Diagnosis, Pair};
pub(crate) use summary::{Findings, Invocation, Summary};
