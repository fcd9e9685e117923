//! What the body's thread does in a run that the engine makes.

use std::{
    any::Any,
    future::poll_fn,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    task::Poll,
};

use futures::FutureExt;
use interleavings_core::{
    executor::{Body, panic_message},
    model::Site,
};
use interleavings_protocol::hooks::{BodyEnd, GateStop, HarnessRun, Reason};
use tokio::runtime::{Builder, Runtime};

use crate::wrap::reach::{library, take_tasks};

/// Runs the body of the harness at `site`, and then drops what it has left. This never unwinds.
pub(super) fn run_in_tokio(body: &dyn Body, site: Site, run: &dyn HarnessRun) {
    let build = || {
        let runtime = Builder::new_current_thread().enable_all().start_paused(true).build();
        runtime.expect("the system would not give tokio what its runtime needs")
    };
    let Some(runtime) = guarded(run, build) else { return };
    guarded(run, || runtime.block_on(run_and_drain(body, site, run)));
    run.begin_teardown();
    drop_tasks(&runtime, run);
    guarded(run, || drop(runtime));
}

async fn run_and_drain(body: &dyn Body, site: Site, run: &dyn HarnessRun) {
    match AssertUnwindSafe(body.start()).catch_unwind().await {
        Ok(Ok(())) => run.end_body(BodyEnd::Returned),
        Ok(Err(text)) => return run.end_body(BodyEnd::Failed(&text)),
        Err(payload) => return fail_with(payload, run),
    }
    // This is `settle`, with the harness's line for reports in place of one of ours.
    let stop = GateStop { reason: Reason::Settle, site, label: None };
    if let Some(mut gate) = library().and_then(|library| library.gate()) {
        poll_fn(|cx| gate.pass(cx, &stop).unwrap_or(Poll::Ready(()))).await;
    }
}

/// Drops the tasks from `spawn` one at a time, so that a destructor's panic is no double panic.
fn drop_tasks(runtime: &Runtime, run: &dyn HarnessRun) {
    let mut tasks = take_tasks();
    let mut drop_each = || tasks.by_ref().for_each(|task| _ = guarded(run, || drop(task)));
    // Inside `block_on`, a destructor may still spawn and defer.
    guarded(run, || runtime.block_on(async { drop_each() }));
    // Once the run is over, `block_on` may unwind before its first poll.
    let _context = runtime.enter();
    drop_each();
}

/// Runs the user's code. A panic fails the run unless that is over, and gives `None`.
fn guarded<T>(run: &dyn HarnessRun, work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| fail_with(payload, run)).ok()
}

fn fail_with(payload: Box<dyn Any + Send>, run: &dyn HarnessRun) {
    run.end_body(BodyEnd::Panicked(&panic_message(&*payload)));
    // Even a payload's destructor can panic.
    if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        mem::forget(second);
    }
}
