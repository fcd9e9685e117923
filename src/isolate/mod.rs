//! Where a run is made: on this thread, on a new one, in a process of its own, or in a sandbox.

#[cfg(all(feature = "tokio", unix))]
mod engine_body;
#[cfg_attr(not(all(feature = "tokio", unix)), path = "no_engine_run.rs")]
mod engine_run;
#[cfg_attr(not(all(feature = "process", target_os = "linux")), path = "no_process.rs")]
mod process;
mod spec;
mod thread;
mod worker;

pub use spec::Isolation;

#[cfg(feature = "tokio")]
pub(crate) use engine_run::engine_hosts_tokio;
pub(crate) use process::{CallHistory, is_copy, serve_if_copy};
pub(crate) use spec::{EarlierResult, RunSpec, Unavailable};
#[cfg(feature = "tokio")]
pub(crate) use thread::on_new_thread;
pub(crate) use thread::thread_builder;
pub(crate) use worker::{Worker, WorkerConfig};
