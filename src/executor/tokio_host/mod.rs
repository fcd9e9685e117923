//! Hosts a run in a current-thread tokio runtime with a paused clock.
//!
//! Our loop stays in charge. It polls our tasks under `Handle::block_on`, which gives them tokio's
//! context and budget but runs none of tokio's tasks. Those run only in *turns*, one task a turn,
//! and a turn is an event that the strategy chooses like any other.

mod advice;
mod blocking;
mod budget;
mod guests;
#[cfg(tokio_unstable)]
mod hooks;
mod host;
mod idle;
mod shuffled;
mod turns;

use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};

pub(super) use guests::Guests;
pub(crate) use shuffled::Guest;

use super::{
    Body, Run,
    drive::{drive, drop_tasks},
    panics::{guarded, take_tokio_panic},
    run::current,
};
use crate::model::Fault;
use blocking::Pool;
use host::Tokio;

pub(super) fn run_to_end(body: &dyn Body) {
    let pool = Arc::new(Pool::new());
    let runtime = build_runtime(&pool);
    let handle = runtime.handle().clone();
    let _context = handle.enter();
    drive(body, &Tokio::new(&runtime, &pool));
    pool.close();
    guarded(|| drop(runtime));
    check_panics();
    pool.take_panics().into_iter().for_each(fail_with_task_panic);
    // The destructors of tokio's tasks may have spawned more of ours.
    drop_tasks();
    current(Run::advise_on_tokio);
    drop(current(|run| run.tokio.take()));
}

fn build_runtime(pool: &Arc<Pool>) -> Runtime {
    let mut builder = Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    // Come back to us after each task, and first run those that our steps woke.
    builder.event_interval(1).global_queue_interval(1);
    idle::install(&mut builder);
    pool.install(&mut builder);
    #[cfg(tokio_unstable)]
    hooks::install(&mut builder);
    builder.build().expect("a runtime with no I/O driver needs nothing from the system")
}

fn check_panics() {
    std::iter::from_fn(take_tokio_panic).for_each(fail_with_task_panic);
}

fn fail_with_task_panic(fault: Fault) {
    current(|run| {
        if !run.config.allow_task_panics {
            run.fail(fault);
        }
    });
}
