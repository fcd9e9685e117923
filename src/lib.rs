//! guide

mod diagnose;
mod executor;
mod harness;
mod report;
mod strategy;
mod wrap;

pub use harness::{Error, Harness, Isolation, Outcome, test};
pub use report::{Failure, FailureKind, ParseScheduleError, Race, Report, Schedule};
pub use strategy::Search;
pub use wrap::*;

#[cfg(feature = "macros")]
pub use interleavings_macros::async_test;
