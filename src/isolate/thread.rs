//! A thread for each run.

use std::{io, panic::resume_unwind, sync::Arc, thread};

use interleavings_core::{
    executor::{Executor, Heartbeat, RunRequest, RunResult},
    search::TraceSink,
};

use super::spec::RunSpec;

/// A run's thread has as much stack as a main thread, so that no body overflows only there.
const STACK_SIZE: usize = 8 << 20;

/// Makes one run on this thread, which must be new and must make no other run.
pub(super) fn run_on_unused_thread(
    spec: RunSpec<'_>,
    heartbeat: &Arc<Heartbeat>,
    request: &RunRequest,
    sink: Option<TraceSink>,
) -> RunResult {
    let mut executor = Executor::new(spec.body, spec.config, Arc::clone(heartbeat));
    with_seeded_entropy(request.seed, || executor.run(request, sink))
}

#[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
fn with_seeded_entropy(seed: u64, run: impl FnOnce() -> RunResult) -> RunResult {
    crate::entropy::seed_thread(seed);
    let mut result = run();
    result.notices.seeded_data |= crate::entropy::was_drawn_on();
    result
}

#[cfg(not(all(feature = "seeded-entropy", target_os = "linux")))]
fn with_seeded_entropy(_seed: u64, run: impl FnOnce() -> RunResult) -> RunResult {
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
