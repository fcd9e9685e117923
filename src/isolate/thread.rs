//! A thread for each run.

use std::{io, panic::resume_unwind, sync::Arc, thread};

use super::spec::RunSpec;
use crate::{
    executor::{Deliver, Executor, Heartbeat, RunRequest, RunResult, deliver_if_abandoned},
    search::TraceSink,
};

/// As much as a main thread has, so that no body overflows only under isolation or with jobs.
const STACK_SIZE: usize = 8 << 20;

/// Where a run sends what it may never live to return.
#[derive(Default)]
pub(super) struct Outlets {
    /// For its trace, as that is made.
    pub sink: Option<TraceSink>,
    /// For its result, if its thread is blocked for good.
    pub deliver: Option<Deliver>,
}

/// This thread must be new, and must make no other run.
pub(super) fn run_on_unused_thread(
    spec: RunSpec<'_>,
    heartbeat: &Arc<Heartbeat>,
    request: &RunRequest,
    mut outlets: Outlets,
) -> RunResult {
    let mut executor = Executor::new(spec.body, spec.config, Arc::clone(heartbeat));
    // The body may have this called on another new thread.
    let mut make_run = || {
        #[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
        crate::executor::entropy::seed_thread(request.seed);
        deliver_if_abandoned(outlets.deliver.take());
        executor.run(request, outlets.sink.take())
    };
    let mut run = || spec.body.surround(&mut make_run);
    #[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
    {
        crate::executor::entropy::seed_thread(request.seed);
        let mut result = run();
        result.notices.seeded_data |= crate::executor::entropy::was_drawn_on();
        result
    }
    #[cfg(not(all(feature = "seeded-entropy", target_os = "linux")))]
    run()
}

pub(crate) fn thread_builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.to_owned()).stack_size(STACK_SIZE)
}

pub(crate) fn on_new_thread<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        let thread = thread_builder(name).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
