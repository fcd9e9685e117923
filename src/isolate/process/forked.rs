//! The life of a run's process. One thread makes the run, and the other keeps its time.

use std::{
    io::{self, Write},
    os::unix::net::UnixStream,
    panic,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use futures::future::LocalBoxFuture;
use interleavings_core::{
    executor::{Body, Heartbeat, RunKind, RunRequest, RunResult, install_hook},
    model::counted,
    process::{os, sandbox::Sandbox, wire::encode},
    search::TraceSink,
    sync::lock,
};
use serde::Serialize;

use super::{
    messages::{Answer, tag},
    select::SelectSequence,
};
use crate::{
    isolate::engine_run,
    isolate::spec::{Isolation, RunSpec},
    isolate::thread::{on_new_thread, run_on_unused_thread, thread_builder},
};

/// The time that the panic hook has taken, which a backtrace makes long. The hook holds the lock.
static TIME_IN_HOOK: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// What the server makes ready, for each run's process to inherit.
pub(super) struct ForkedRunner<'a> {
    pub spec: RunSpec<'a>,
    /// The folder in which a run makes its `temp_dir`.
    pub scratch: PathBuf,
    sandbox: Option<Sandbox>,
    selects: SelectSequence,
    /// The threads that the test's earlier code left, which a fork does not have.
    lost_threads: u64,
}

struct EmptyBody;

impl Body for EmptyBody {
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>> {
        Box::pin(async { Ok(()) })
    }
}

type Socket = Arc<Mutex<UnixStream>>;

fn send(socket: &Socket, tag: u8, message: &impl Serialize) -> io::Result<()> {
    lock(socket).write_all(&[vec![tag], encode(message)?].concat())
}

impl<'a> ForkedRunner<'a> {
    pub fn prepare(spec: RunSpec<'a>, folder: &Path) -> io::Result<Self> {
        let scratch = folder.join("runs");
        std::fs::create_dir(&scratch)?;
        let is_sandboxed = spec.isolation == Isolation::Sandbox;
        let sandbox = is_sandboxed.then(|| Sandbox::prepare(folder.join("sandbox"))).transpose()?;
        let lost_threads = os::wait_for_other_threads_to_idle()?;
        #[cfg(feature = "temp-dir")]
        interleavings_core::executor::keep_temp_dirs_in(&scratch);
        install_hook();
        time_the_panic_hook();
        // An empty run does what is done once in a process, such as asking the CPU for its features.
        let (empty, request) = (RunSpec { body: &EmptyBody, ..spec }, RunRequest::seeded(0));
        on_new_thread("warm-up", || make_run(empty, &Arc::default(), &request, None))??;
        Ok(Self { spec, scratch, sandbox, selects: SelectSequence::sample()?, lost_threads })
    }

    pub fn note_on_lost_threads(&self) -> Option<String> {
        (self.lost_threads > 0).then(|| {
            format!(
                "the test had started {} before the harness. A run's process has no such threads, \
                 so start those that it needs inside the body.",
                counted(self.lost_threads, "thread"),
            )
        })
    }

    pub fn time_for(&self, request: &RunRequest) -> Duration {
        let extra = request.traced_polls.as_ref().map(|_| Heartbeat::TIME_FOR_BACKTRACES);
        self.spec.timeout.saturating_add(extra.unwrap_or_default())
    }

    pub fn run_in_child(&self, request: &RunRequest, socket: UnixStream) -> io::Result<()> {
        let (socket, heartbeat) = (Arc::new(Mutex::new(socket)), Arc::<Heartbeat>::default());
        if let Some(Err(reason)) = self.sandbox.as_ref().map(Sandbox::enter) {
            return send(&socket, tag::ANSWER, &Answer::Err(reason));
        }
        thread::scope(|scope| {
            // The run has a new thread, so that it does not inherit the test's thread-locals.
            let run = || {
                os::do_and_exit(|| self.run(request, &heartbeat, &socket));
            };
            if let Err(error) = thread_builder(self.spec.thread_name).spawn_scoped(scope, run) {
                return send(
                    &socket,
                    tag::ANSWER,
                    &Answer::Err(format!("cannot start a thread: {error}")),
                );
            }
            thread::sleep(self.time_for(request));
            let excused = *lock(&TIME_IN_HOOK);
            thread::sleep(excused);
            let step = heartbeat.describe_step(self.spec.config.site);
            let notes = Vec::from_iter(step.map(|step| format!("it was at {step}")));
            send(&socket, tag::OVERDUE, &notes)
        })
    }

    fn run(
        &self,
        request: &RunRequest,
        heartbeat: &Arc<Heartbeat>,
        socket: &Socket,
    ) -> io::Result<()> {
        // The wait for other threads must end before the time is up, or a deadlock would show as a
        // timeout.
        let thread_wait = request.thread_wait.min(self.spec.timeout / 2);
        let request = &RunRequest { thread_wait, ..request.clone() };
        let for_entries = Arc::clone(socket);
        let sink: TraceSink = Box::new(move |entry| drop(send(&for_entries, tag::ENTRY, entry)));

        let unused = self.selects.skip_for(request.seed);
        let mut result = make_run(self.spec, heartbeat, request, Some(sink))?;
        result.notices.seeded_data |= request.recorded.is_some() && unused.were_drawn_on();
        if let Some(fault) = result.fault.as_mut().filter(|fault| fault.is_hang()) {
            fault.notes.extend(self.note_on_lost_threads());
        }
        // The body may have closed standard output, which is no failure.
        let _ = io::stdout().flush();
        send(socket, tag::ANSWER, &Answer::Ok(result))
    }
}

/// Makes one run on this thread, which must be new and must make no other run.
fn make_run(
    spec: RunSpec<'_>,
    heartbeat: &Arc<Heartbeat>,
    request: &RunRequest,
    sink: Option<TraceSink>,
) -> io::Result<RunResult> {
    match spec.config.kind {
        RunKind::Harness => engine_run::run(spec, heartbeat, request, sink),
        _ => Ok(run_on_unused_thread(spec, heartbeat, request, sink)),
    }
}

fn time_the_panic_hook() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let (mut total, started) = (lock(&TIME_IN_HOOK), Instant::now());
        hook(info);
        *total += started.elapsed();
    }));
}
