//! The host under `cargo interleavings`, whose tokio has been edited to call us.
//!
//! Tokio keeps its tasks, timers and sockets, but runs nothing by itself: each task is one of the
//! executor's, and is polled in its own steps. Three mechanisms reach what has no await:
//!
//! - A poll can be **suspended** midway, at an atomic operation or a blocking wait. It keeps its
//!   thread, and the run is handed to another (`relay.rs`), so that one thread runs at a time.
//! - The threads that a test starts, and its blocking jobs, run in **turns** (`thread.rs`).
//! - On Linux, the C library's clocks, sleeps and futex calls are **interposed** (`linux.rs`).

mod blocking;
mod clock;
mod driver;
mod futex;
mod hooks;
mod host;
mod idle;
#[cfg(target_os = "linux")]
mod linux;
mod mode;
mod operations;
mod pilot;
mod poll;
mod preempt;
mod relay;
mod running_poll;
mod runtime;
mod shared;
mod sockets;
mod survey;
mod tasks;
mod thread;
mod threads;

pub(crate) use mode::apart_from_any_run;
pub(crate) use pilot::make_pilot_runs;
pub(crate) use runtime::run;
