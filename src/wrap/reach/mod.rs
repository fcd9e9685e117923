//! How a wrapper reaches its run, which is the only place that knows of the two kinds.
//!
//! A run of the library's own comes first. A thread that has none may be in a run of the engine's,
//! under `cargo interleavings`.

mod engine;
mod engine_join;
mod engine_tasks;
mod gate;
mod join;
mod run;
mod tasks;

pub(crate) use engine::{apart, as_library, as_user, library};
#[cfg(all(feature = "tokio", unix))]
pub(crate) use engine_tasks::{polls_tasks_here, take_tasks};
pub(crate) use gate::Gate;
pub(super) use join::Joined;
pub(super) use run::require_run;
#[cfg(feature = "temp-dir")]
pub(super) use run::temp_dir;
pub(crate) use run::{in_run, with_run};
pub(super) use tasks::{Join, defer, defer_or_call, spawn, spawn_detached};
