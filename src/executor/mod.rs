//! One run: its tasks, lanes, clock and wakers, and what observes them.
//!
//! - A **task** is a future that the run polls: the test's body, or one that was spawned.
//! - A **lane** is one thread of control: a task, or a branch of a `join!` inside one. Strategies
//!   choose between lanes.
//! - A **step** lets one ready lane go on, which usually means one poll of its task.
//! - A **gate** holds a future in a lane until that lane is chosen. Every wrapper is made of gates.
//! - A **host** is what a run lives in: nothing but a thread, or a tokio runtime.

mod await_tracer;
mod callbacks;
mod clock;
mod config;
mod current;
mod data;
mod drive;
#[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
pub(crate) mod entropy;
mod function_names;
mod gate;
mod guard;
mod handover;
mod hang;
mod heartbeat;
mod host;
mod ids;
mod inbox;
mod join;
mod lanes;
mod nesting;
mod panic_hook;
mod routes;
mod run;
mod runner;
mod step;
mod stepping;
mod stop;
mod suspension;
mod suspensions;
#[cfg(all(
    any(feature = "seeded-entropy", interleavings_command),
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_pointer_width = "64"
))]
pub(crate) mod syscall;
mod tasks;
mod user_frames;
mod waker;
mod wakers;

pub(crate) use config::{Body, RunConfig, RunRequest, RunResult, Runner};
#[cfg(interleavings_command)]
pub use config::{Flavor, TokioTest};
pub(crate) use current::{current, in_run, require_run, with_run, with_run_of};
#[cfg(all(feature = "temp-dir", feature = "process", target_os = "linux"))]
pub(crate) use data::keep_temp_dirs_in;
pub(crate) use drive::{drive, drop_tasks, run_unhosted, take_steps, tear_down};
pub(crate) use gate::Gate;
pub(crate) use guard::guarded;
pub(crate) use handover::Handover;
pub(crate) use heartbeat::{Heartbeat, StepStamp};
pub(crate) use host::{Host, HostState};
pub(crate) use ids::{HostTaskId, RunId, TaskId};
pub(crate) use join::Ending;
pub(crate) use lanes::LaneState;
pub(crate) use panic_hook::{
    Watch, forgive_host_task, install_hook, io_refusals, is_io_refusal, panic_message,
    place_of_panic, take_host_panic,
};
#[allow(unused_imports, reason = "only some hosts name it")]
pub(crate) use routes::Here;
pub(crate) use run::Run;
pub(crate) use runner::{
    Deliver, Executor, abandon, deliver_if_abandoned, delivery, resting_outer_run,
};
pub(crate) use step::Work;
pub(crate) use stop::{Passage, Stop, Wait};
pub(crate) use suspension::{Suspension, postpone};
pub(crate) use tasks::TaskKind;
pub(crate) use waker::waker_of;
