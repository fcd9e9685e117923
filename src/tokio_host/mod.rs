//! Hosts a run in a current-thread tokio runtime with a paused clock.
//!
//! Our loop stays in charge. It polls our tasks under `Handle::block_on`, which gives them tokio's
//! context and budget but runs none of tokio's tasks. Those run only in *rounds*, one task a round,
//! and a round is an event that the strategy chooses like any other.

mod advice;
mod blocking;
mod budget;
#[cfg(tokio_unstable)]
mod hooks;
mod host;
mod idle;
mod job_wait;
mod panics;
mod rounds;
mod shuffled;
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu", not(miri))), path = "no_sockets.rs")]
mod sockets;
mod tasks;

pub(crate) use host::run;
pub use shuffled::spawn_tokio;
