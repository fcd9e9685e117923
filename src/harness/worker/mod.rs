//! Makes runs, one after another, at the level of isolation that was asked for.

mod patience;

use std::{
    panic::resume_unwind,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
};

use super::{Caller, Error, campaign::Campaign};
use crate::{
    executor::{Body, Executor, Heartbeat, RunConfig, RunRequest, RunResult, Runner},
    strategy::TraceSink,
};
use patience::Patience;

/// As much as a main thread has, so that no body overflows only under isolation or with jobs.
const STACK_SIZE: usize = 8 << 20;

/// What one run shares with the next.
///
/// ```
/// # #[cfg(all(feature = "process", target_os = "linux"))] {
/// use interleavings::{FailureKind, Harness, Isolation, choose};
///
/// let harness = Harness::new().ignore_env().isolation(Isolation::Process);
/// let report = harness.explore(async || {
///     if choose(10) == 7 {
///         std::process::abort();
///     }
/// })?;
/// assert_eq!(report.runs(), 100);
/// assert_eq!(report.failures()[0].kind(), FailureKind::Crash);
/// # }
/// # Ok::<_, interleavings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isolation {
    /// Runs share statics and thread-locals. This is by far the fastest.
    #[default]
    InProcess,
    /// Each run has a new thread, and so new thread-locals. With the feature `seeded-entropy`,
    /// `HashMap` order follows the seed here and under [`Process`](Self::Process).
    Thread,
    /// Each run has a new process, and so new statics. A crash or a timeout fails only that run.
    ///
    /// The test binary is started again and the runs are forked from there. So the test's earlier
    /// code runs again, and a run's writes to captured state stay in its own process. This needs
    /// Linux, and the default feature `process`.
    Process,
}

enum Venue<'a> {
    Here(Executor<'a>),
    Thread {
        body: &'a dyn Body,
        config: RunConfig,
        name: &'a str,
    },
    #[cfg(all(feature = "process", target_os = "linux"))]
    Process(super::process::Client),
}

pub(super) struct Worker<'a> {
    venue: Venue<'a>,
    heartbeat: &'a Arc<Heartbeat>,
    patience: Patience,
}

impl<'a> Worker<'a> {
    pub fn new(campaign: &'a Campaign<'a>, index: usize) -> Result<Self, Error> {
        let Campaign { settings, body, heartbeats, .. } = campaign;
        let (config, heartbeat) = (settings.config, &heartbeats[index]);
        let venue = match settings.isolation {
            Isolation::InProcess => {
                Venue::Here(Executor::new(*body, config, Arc::clone(heartbeat)))
            }
            Isolation::Thread => {
                Venue::Thread { body: *body, config, name: thread_name(&settings.caller) }
            }
            #[cfg(all(feature = "process", target_os = "linux"))]
            Isolation::Process => Venue::Process(super::process::Client::start(settings)?),
            #[cfg(not(all(feature = "process", target_os = "linux")))]
            Isolation::Process => {
                let reason =
                    "it needs Linux, and the `process` feature of interleavings".to_owned();
                return Err(Error::Isolation { reason });
            }
        };
        Ok(Self { venue, heartbeat, patience: Patience::recall(config.site, *body) })
    }

    /// For the progress bar. Only this worker writes to its heartbeat.
    #[inline]
    pub fn count(&self, result: &RunResult) {
        let Heartbeat { runs, failed, .. } = &**self.heartbeat;
        runs.store(runs.load(Relaxed) + 1, Relaxed);
        failed.store(failed.load(Relaxed) + u64::from(result.fault.is_some()), Relaxed);
    }
}

impl Runner for Worker<'_> {
    #[inline]
    fn run(&mut self, mut request: RunRequest) -> RunResult {
        request.patience = self.patience.limit;
        let request = &request;
        let result = match &mut self.venue {
            Venue::Here(executor) => executor.run(request),
            Venue::Thread { body, config, name } => on_new_thread(name, || {
                run_on_unused_thread(*body, *config, self.heartbeat, request, None)
            }),
            #[cfg(all(feature = "process", target_os = "linux"))]
            Venue::Process(client) => client.run(request),
        };
        self.patience.learn_from(&result);
        result
    }
}

/// This thread must be new, and must make no other run.
pub(super) fn run_on_unused_thread(
    body: &dyn Body,
    config: RunConfig,
    heartbeat: &Arc<Heartbeat>,
    request: &RunRequest,
    sink: Option<TraceSink>,
) -> RunResult {
    let mut executor = Executor::new(body, config, Arc::clone(heartbeat));
    executor.sink(sink);
    #[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
    {
        crate::executor::entropy::seed_thread(request.seed);
        let mut result = executor.run(request);
        result.notices.seeded_data |= crate::executor::entropy::was_drawn_on();
        result
    }
    #[cfg(not(all(feature = "seeded-entropy", target_os = "linux")))]
    executor.run(request)
}

/// The name for a run's own thread: that of the thread that called the harness.
pub(super) fn thread_name(caller: &Caller) -> &str {
    caller.thread_name.as_ref().unwrap_or(&caller.invocation.test)
}

/// Named after the test, so that a panic's message reads as it would on the test's own thread.
pub(super) fn thread_builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.to_owned()).stack_size(STACK_SIZE)
}

pub(super) fn on_new_thread<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread_builder(name).spawn_scoped(scope, work);
        let joined = thread.expect("the system would not start a thread").join();
        joined.unwrap_or_else(|panic| resume_unwind(panic))
    })
}
