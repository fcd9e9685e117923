//! The life of a run's process. One thread makes the run, and the other keeps its time.

use std::{
    io::{self, Write},
    os::unix::net::UnixStream,
    panic,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{
    os,
    select::Flips,
    wire::{encode, tag},
};
use crate::{
    executor::{Body, Heartbeat, RunRequest, install_hook},
    harness::{
        Settings,
        worker::{on_new_thread, run_on_unused_thread, thread_builder, thread_name},
    },
    strategy::TraceSink,
};

/// The time that the panic hook has taken, which a backtrace makes long. It is held meanwhile.
static TIME_IN_HOOK: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// What the server makes ready, for each run's process to inherit.
pub(super) struct Template<'a> {
    pub settings: &'a Settings,
    body: &'a dyn Body,
    flips: Flips,
}

#[derive(Clone)]
struct Sender(Arc<Mutex<UnixStream>>);

impl Sender {
    fn send(&self, tag: u8, message: &impl Serialize) -> io::Result<()> {
        lock(&self.0).write_all(&[vec![tag], encode(message)?].concat())
    }
}

impl<'a> Template<'a> {
    #[cfg_attr(not(feature = "temp-dir"), expect(unused_variables))]
    pub fn prepare(settings: &'a Settings, body: &'a dyn Body, scratch: &Path) -> io::Result<Self> {
        #[cfg(feature = "temp-dir")]
        crate::executor::scratch::keep_temp_dirs_in(scratch);
        install_hook();
        time_the_panic_hook();
        warm_up(settings);
        Ok(Self { settings, body, flips: Flips::foresee()? })
    }

    pub fn time_for(&self, request: &RunRequest) -> Duration {
        let extra = if request.traced_polls.is_some() {
            Heartbeat::TIME_FOR_BACKTRACES
        } else {
            Duration::ZERO
        };
        self.settings.timeout.saturating_add(extra)
    }

    pub fn be_the_run(&self, request: &RunRequest, socket: UnixStream) -> io::Result<()> {
        let (sender, heartbeat) =
            (Sender(Arc::new(Mutex::new(socket))), Arc::<Heartbeat>::default());
        thread::scope(|scope| {
            // A new thread, so that the run does not inherit the test's thread-locals.
            thread_builder(thread_name(&self.settings.caller)).spawn_scoped(scope, || {
                os::do_and_exit(|| self.run(request, &heartbeat, &sender));
            })?;
            thread::sleep(self.time_for(request));
            let excused = *lock(&TIME_IN_HOOK);
            thread::sleep(excused);
            let step = heartbeat.describe_step(self.settings.caller.site);
            let notes = Vec::from_iter(step.map(|step| format!("it was at {step}")));
            sender.send(tag::OVERDUE, &notes)
        })
    }

    fn run(
        &self,
        request: &RunRequest,
        heartbeat: &Arc<Heartbeat>,
        sender: &Sender,
    ) -> io::Result<()> {
        // A deadlock must be called one before the time is up.
        let patience = request.patience.min(self.settings.timeout / 2);
        let request = &RunRequest { patience, ..request.clone() };
        let for_entries = sender.clone();
        let sink: TraceSink = Box::new(move |entry| drop(for_entries.send(tag::ENTRY, entry)));

        let unused = self.flips.skip_for(request.seed);
        let mut result =
            run_on_unused_thread(self.body, self.settings.config, heartbeat, request, Some(sink));
        result.notices.seeded_data |= request.recorded.is_some() && unused.were_drawn_on();
        // The body may have closed it, which is no failure.
        let _ = io::stdout().flush();
        sender.send(tag::RESULT, &result)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn time_the_panic_hook() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let (mut total, started) = (lock(&TIME_IN_HOOK), Instant::now());
        hook(info);
        *total += started.elapsed();
    }));
}

/// An empty run does what is done once in a process, such as asking the CPU for its features.
fn warm_up(settings: &Settings) {
    let (body, request) = (async || {}, RunRequest::seeded(0));
    on_new_thread("warm-up", || {
        run_on_unused_thread(&body, settings.config, &Arc::default(), &request, None)
    });
}
