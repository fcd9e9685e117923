//! Settings and the environment, and the campaign: all the runs of one harness.

mod builder;
mod caller;
mod campaign;
mod command;
mod error;
mod explore;
mod memory;
mod outcome;
#[cfg(feature = "progress")]
mod progress;
mod replay;
mod settings;
mod stderr;
mod watchdog;

pub use builder::Harness;
pub use error::Error;
pub use explore::test;
pub use outcome::Outcome;
