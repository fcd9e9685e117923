//! One run: its tasks, lanes, clock and wakers, and what observes them.
//!
//! - A **task** is a future that the run polls: the test's body, or one that was spawned.
//! - A **lane** is one thread of control: a task, or a branch of a `join!` inside one. Strategies
//!   choose between lanes.
//! - A **step** lets one ready lane go on, which usually means one poll of its task.
//! - A **gate** holds a future in a lane until that lane is chosen. Every wrapper is made of gates.
//! - A **host** is what a run lives in: nothing but a thread, or a tokio runtime.

mod access;
mod asks;
mod await_tracer;
mod callbacks;
mod clock;
mod config;
mod current;
mod data;
mod drive;
mod drops;
mod gate;
mod guard;
mod handover;
mod hang;
mod heartbeat;
mod here;
mod host;
mod ids;
mod inbox;
mod join;
mod lanes;
mod logbook;
mod lulls;
mod neglect;
mod nesting;
mod panic_hook;
mod requests;
mod routes;
mod run;
mod runner;
mod step;
mod stepping;
mod stop;
mod suspension;
mod tasks;
mod waits;
mod waker;
mod wakers;

pub use asks::AskId;
pub use callbacks::{CallbackId, Calls};
pub use config::{Body, RunConfig, RunKind, RunRequest, RunResult, Runner};
pub use current::{current, in_run, is_run_at_hand, with_run, with_run_of};
#[cfg(feature = "temp-dir")]
pub use data::keep_temp_dirs_in;
pub use drive::{drive, drop_tasks, run_unhosted};
pub use drops::TaskEnding;
pub use gate::Gate;
pub use guard::{guarded, lacks_tokio};
pub use handover::Handover;
pub use heartbeat::{Heartbeat, StepStamp};
pub use here::Here;
pub use host::{Host, HostState};
pub use ids::{HostTaskId, RunId, TaskId};
pub use join::Ending;
pub use lanes::{Lane, LaneState};
pub use neglect::FutureNews;
pub use panic_hook::{
    Watch, forgive_host_task, install_hook, io_refusals, is_io_refusal, panic_message,
    place_of_panic, take_host_panic,
};
pub use run::Run;
pub use runner::{Executor, resting_outer_run};
pub use step::Work;
pub use stop::{Passage, Stop, Wait};
pub use suspension::{OuterPoll, Suspension, postpone};
pub use tasks::TaskKind;
pub use waker::waker_of;
