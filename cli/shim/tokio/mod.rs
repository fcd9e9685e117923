//! What `cargo interleavings` adds to tokio: the points at which it calls the engine, and runtimes
//! whose tasks the engine runs. Outside a run, nothing changes.

#![allow(missing_docs, missing_debug_implementations, unreachable_pub, dead_code, unused_imports)]

mod applied;
mod calls;
// The command copies this module in from the protocol crate.
#[rustfmt::skip]
mod hooks;
#[cfg(feature = "rt")]
mod hosted;
#[cfg(feature = "rt")]
mod task;
#[cfg(feature = "rt")]
mod threads;

pub(crate) use applied::{Applied, applied, edit};
pub use calls::*;
pub use hooks::{FutureEvent, Shape, Site, Timers};
#[cfg(feature = "rt")]
pub(crate) use {hosted::*, task::*, threads::*};
