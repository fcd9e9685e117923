//! A thread for each run.

use std::{io, panic::resume_unwind, sync::Arc, thread};

use super::spec::RunSpec;
use crate::{
    executor::{Executor, Heartbeat, RunRequest, RunResult},
    strategy::TraceSink,
};

/// As much as a main thread has, so that no body overflows only under isolation or with jobs.
const STACK_SIZE: usize = 8 << 20;

/// This thread must be new, and must make no other run.
pub(super) fn run_on_unused_thread(
    spec: RunSpec<'_>,
    heartbeat: &Arc<Heartbeat>,
    request: &RunRequest,
    mut sink: Option<TraceSink>,
) -> RunResult {
    let mut executor = Executor::new(spec.body, spec.config, Arc::clone(heartbeat));
    let mut run = || spec.body.surround(&mut || executor.run(request, sink.take()));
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
