//! The adapter that makes the tasks of tokio's runtimes into lanes.
//!
//! Tokio keeps its tasks, timers and sockets, but a runtime that is built in a run has no queue and no
//! workers of its own. It hands each task that is ready to its *host*, which is here. This code knows
//! tokio only through the traits of `protocol`.

mod exits;
mod hooks;
mod host;
mod local_task;
mod sets;
mod task_panics;
mod tasks;
mod yields;

pub use hooks::RuntimeHooks;
