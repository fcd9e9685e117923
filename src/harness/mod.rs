//! Settings and the environment, and the campaign: all the runs of one harness.

mod builder;
mod caller;
mod campaign;
mod command;
mod env;
mod error;
mod explore;
#[cfg(feature = "files")]
mod files;
mod jobs;
mod memory;
mod outcome;
#[cfg(feature = "progress")]
mod progress;
mod regression;
mod replay;
mod seeds;
mod settings;
mod stderr;
mod tally;
mod watchdog;

pub use builder::Harness;
pub use error::Error;
pub use explore::test;
pub use outcome::Outcome;
