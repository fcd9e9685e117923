//! Where a run is made: on this thread, on a new one, in a process of its own, or in a sandbox.

#[cfg_attr(not(all(feature = "process", target_os = "linux")), path = "no_process.rs")]
mod process;
mod spec;
mod thread;
mod worker;

pub use spec::Isolation;

pub(crate) use process::{CallHistory, is_copy, serve_if_copy};
pub(crate) use spec::{EarlierResult, RunSpec, Unavailable};
#[cfg(feature = "tokio")]
pub(crate) use thread::on_new_thread;
pub(crate) use thread::thread_builder;
pub(crate) use worker::{WakeTimeout, Worker, WorkerConfig};
