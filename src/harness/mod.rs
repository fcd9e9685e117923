//! Settings and the environment, and the campaign: all the runs of one harness.

mod builder;
mod caller;
mod campaign;
mod env;
mod error;
mod explore;
#[cfg(feature = "files")]
mod files;
mod fingerprint;
mod jobs;
mod memory;
mod outcome;
mod program;
#[cfg(feature = "progress")]
mod progress;
mod seeds;
mod settings;
mod stderr;
mod tally;
mod watchdog;

pub use builder::Harness;
pub use error::Error;
pub use explore::test;
pub use outcome::Outcome;
