//! Makes `spawn_blocking` follow the seed, although its jobs run on real threads.
//!
//! Each of tokio's blocking threads is held as it starts. In a round, one is let go and the run
//! waits for it to end, which it does once it has emptied the queue of jobs. A job that waits for
//! the run cannot end, so after a while the threads are left to themselves, and the report says so.

use std::{
    cell::RefCell,
    iter, mem,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{Watch, current, take_host_panic},
    model::Fault,
    sync::lock,
};
use tokio::runtime::Builder;

use super::{
    job_wait::{JobWait, SHORT_WAIT, WHOLE_WAIT},
    panics,
};
use crate::os_thread::OsThread;

/// How long a thread waits for its round, in case a poll is blocked on its job.
const LONGEST_HOLD: Duration = Duration::from_secs(5);

thread_local! {
    /// A blocking thread keeps the watch on its panics here.
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Threads {
    held: usize,
    /// How many of the held threads may go.
    permits: usize,
    running: usize,
    /// The last thread to be let go.
    latest: OsThread,
    /// Threads are no longer held.
    is_open: bool,
    panics: Vec<Fault>,
}

pub(super) struct Pool {
    threads: Mutex<Threads>,
    changed: Condvar,
    job_wait: JobWait,
}

impl Pool {
    pub fn new() -> Self {
        let job_wait = JobWait::new(current(|run| run.config.site));
        Self { threads: Mutex::default(), changed: Condvar::new(), job_wait }
    }

    pub fn install(self: &Arc<Self>, builder: &mut Builder) {
        let watch = panics::watcher();
        let [named, started, stopped] = [(); 3].map(|()| Arc::clone(self));
        builder.thread_keep_alive(Duration::ZERO);
        // This is the one hook that runs inside `spawn_blocking`, and so at a moment that we know.
        builder.thread_name_fn(move || {
            lock(&named.threads).held += 1;
            "tokio-blocking".to_owned()
        });
        builder.on_thread_start(move || {
            WATCH.set(Some(watch()));
            started.wait_for_round();
        });
        builder.on_thread_stop(move || {
            let mut threads = lock(&stopped.threads);
            threads.panics.extend(iter::from_fn(take_host_panic));
            WATCH.take();
            threads.running -= 1;
            stopped.changed.notify_all();
        });
    }

    pub fn has_held_thread(&self) -> bool {
        let threads = lock(&self.threads);
        if threads.is_open {
            current(|run| run.notices().foreign_wake = true);
        }
        threads.held > 0 && !threads.is_open
    }

    /// Runs the jobs that are queued. What they wake is then as good as woken by this step.
    pub fn take_round(&self) {
        current(|run| {
            run.receive_remote_wakes();
            run.heartbeat.rest();
        });
        if self.run_held_threads() {
            current(|run| {
                let was_foreign = run.notices().foreign_wake;
                run.receive_remote_wakes();
                run.notices().foreign_wake = was_foreign;
            });
        }
        current(|run| run.lanes.add_to_order(run.stepping.lane()));
    }

    /// Runs the held threads one at a time. False if they have been left to themselves.
    fn run_held_threads(&self) -> bool {
        let mut threads = lock(&self.threads);
        while threads.held > 0 && !threads.is_open {
            threads.permits = 1;
            self.changed.notify_all();
            threads = self.wait_for_jobs(threads);
        }
        !threads.is_open
    }

    /// Stops holding threads if the one that was let go does not end in time.
    fn wait_for_jobs<'a>(&self, mut threads: MutexGuard<'a, Threads>) -> MutexGuard<'a, Threads> {
        let started = Instant::now();
        let has_ended = |threads: &Threads| threads.permits + threads.running == 0;
        loop {
            threads = self.wait(threads, SHORT_WAIT, has_ended);
            if threads.is_open || has_ended(&threads) {
                return threads;
            }
            let is_late = started.elapsed() >= WHOLE_WAIT;
            let is_blocked = (is_late || self.job_wait.is_short())
                && threads.permits == 0
                && threads.latest.waits_on_a_futex().unwrap_or(true);
            if is_blocked {
                self.job_wait.note_blocked();
            }
            if is_blocked || is_late {
                self.open(&mut threads);
            }
        }
    }

    fn wait_for_round(&self) {
        let this = OsThread::current();
        let mut threads = self.wait(lock(&self.threads), LONGEST_HOLD, |now| now.permits > 0);
        if threads.permits == 0 {
            self.open(&mut threads);
        }
        (threads.permits, threads.latest) = (0, this);
        threads.held -= 1;
        threads.running += 1;
    }

    /// Waits until `is_done`, or threads are no longer held, or `limit` has passed.
    fn wait<'a>(
        &self,
        threads: MutexGuard<'a, Threads>,
        limit: Duration,
        is_done: impl Fn(&Threads) -> bool,
    ) -> MutexGuard<'a, Threads> {
        let goes_on = |threads: &mut Threads| !threads.is_open && !is_done(threads);
        let waited = self.changed.wait_timeout_while(threads, limit, goes_on);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn open(&self, threads: &mut Threads) {
        threads.is_open = true;
        self.changed.notify_all();
    }

    /// Lets all threads go, since the runtime waits for them as it is dropped.
    pub fn close(&self) {
        self.open(&mut lock(&self.threads));
    }

    pub fn take_panics(&self) -> Vec<Fault> {
        mem::take(&mut lock(&self.threads).panics)
    }
}
