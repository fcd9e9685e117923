//! The library's half of `cargo interleavings`, which alone compiles it.
//!
//! Under the command, `#[tokio::test]` expands to a call of [`test`]. The public items are for that
//! expansion, and are no part of the API.

mod baseline;
mod entry;
mod hosting;
#[cfg(target_os = "linux")]
mod offline;
mod output;
mod policy;
mod record;
mod stage;
mod turns;

pub use entry::test;
pub use hosting::Test;
pub use output::{AnyOutput, KnownOutput, Output};
pub use stage::{block_on, is_hosted};
#[allow(unused_imports, reason = "it is empty without tokio's `macros` feature")]
pub use tokio::__interleavings::attributes::*;

pub use crate::executor::{Flavor, TokioTest};

pub(super) use record::record_harness;
