//! What all the threads of one run can reach.

use std::{
    cell::RefCell,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::__interleavings::Runnable;

use super::{
    clock::VirtualClock,
    mode::Mode,
    relay::{Placement, Relay},
    running_poll::RunningPoll,
    sockets::{Registered, Sockets},
    survey::Survey,
    tasks::Tasks,
    thread::Thread,
    threads::{NewThread, Threads},
};
use crate::{
    executor::{Deliver, Flavor, Run, RunResult, TaskId, delivery, with_run},
    model::{Briefing, Fault, Map, Notices, Pilot, mix},
    sync::lock,
};

/// News for the run, from any thread.
pub(super) enum Arrival {
    Task(Runnable),
    Thread(NewThread),
    Panic(Fault),
}

pub(super) struct Shared {
    pub seed: u64,
    /// `None` for a harness in the test's own code.
    pub flavor: Option<Flavor>,
    pub briefing: Arc<Briefing>,
    pub shows_panics: bool,
    pub clock: VirtualClock,
    /// The real clocks when the run began, by the system's numbers for them.
    pub origins: Mutex<Map<i32, Duration>>,
    pub relay: Relay,
    pub tasks: Tasks,
    pub threads: Threads,
    pub sockets: Mutex<Sockets>,
    /// Whether tokio has waited on any file.
    uses_sockets: AtomicBool,
    pub survey: Mutex<Survey>,
    /// How often each task has come to each context whose visits are told apart.
    pub visits: Mutex<Map<(TaskId, u64), u32>>,
    /// The threads that can be joined, by the system's handles for them.
    pub joinable: Mutex<Map<usize, Arc<Thread>>>,
    pub running_poll: RunningPoll,
    /// Ends the run's process from any of its threads, if the run has one.
    deliver: Option<Deliver>,
    threads_seeded: AtomicU64,
    arrivals: Mutex<Vec<Arrival>>,
    has_arrivals: AtomicBool,
}

thread_local!(static SHARED: RefCell<Option<Arc<Shared>>> = const { RefCell::new(None) });

/// Does our own `work` for the run whose code this thread is in, and tells it in which mode.
pub(super) fn with_shared<T>(work: impl FnOnce(&Arc<Shared>, Mode) -> T) -> Option<T> {
    let mode = Some(Mode::current()).filter(|&mode| mode != Mode::Off)?;
    let work = |shared: &RefCell<Option<_>>| shared.borrow().as_ref().map(|to| work(to, mode));
    Mode::Off.during(|| SHARED.try_with(work).ok()?)
}

impl Shared {
    pub fn new(run: &Run, placement: Placement) -> Self {
        Self {
            seed: run.data.seed(),
            flavor: run.config.tokio_test.map(|test| test.flavor),
            briefing: run.briefing.clone().unwrap_or_default(),
            shows_panics: run.config.shows_panics,
            clock: VirtualClock::default(),
            origins: Mutex::default(),
            relay: Relay::new(placement),
            tasks: Tasks::default(),
            threads: Threads::default(),
            sockets: Mutex::default(),
            uses_sockets: AtomicBool::new(false),
            survey: Mutex::default(),
            visits: Mutex::default(),
            joinable: Mutex::default(),
            running_poll: RunningPoll::default(),
            deliver: delivery().filter(|_| cfg!(target_os = "linux") && run.config.is_tokio_test()),
            threads_seeded: AtomicU64::new(0),
            arrivals: Mutex::default(),
            has_arrivals: AtomicBool::new(false),
        }
    }

    /// Makes this the run of this thread.
    pub fn enter(self: &Arc<Self>) {
        SHARED.set(Some(Arc::clone(self)));
    }

    pub fn uses_sockets(&self) -> bool {
        self.uses_sockets.load(Relaxed)
    }

    pub fn add_file(&self, file: i32, kind: &Registered) {
        self.uses_sockets.store(true, Relaxed);
        lock(&self.sockets).add(file, kind);
    }

    /// Tokio hears of a signal through a pipe.
    pub fn expect_signal(&self) {
        self.add_file(-1, &Registered::Foreign);
    }

    /// A seed for the `HashMap`s and the `rand` of the next thread to start.
    pub fn next_thread_seed(&self) -> u64 {
        mix(self.seed, self.threads_seeded.fetch_add(1, Relaxed))
    }

    /// Acts on it at once if this thread holds the run, and otherwise after the step.
    pub fn announce(self: &Arc<Self>, arrival: Arrival, mode: Mode) {
        let mut arrival = Some(arrival);
        let is_ours =
            |shared: &Option<_>| shared.as_ref().is_some_and(|own| Arc::ptr_eq(own, self));
        if mode.is_stepping() && SHARED.with_borrow(is_ours) {
            with_run(|run| arrival.take().map(|arrival| self.accept(run, arrival)));
        }
        if let Some(arrival) = arrival {
            lock(&self.arrivals).push(arrival);
            self.has_arrivals.store(true, Relaxed);
        }
    }

    pub fn take_arrivals(&self) -> Vec<Arrival> {
        let has_any = self.has_arrivals.load(Relaxed) && self.has_arrivals.swap(false, Relaxed);
        if has_any { std::mem::take(&mut lock(&self.arrivals)) } else { Vec::new() }
    }

    pub fn accept(&self, run: &mut Run, arrival: Arrival) {
        match arrival {
            Arrival::Task(runnable) => self.tasks.schedule(run, runnable),
            Arrival::Thread(thread) => self.threads.add(run, thread),
            Arrival::Panic(fault) => self.judge_panic(run, fault),
        }
    }

    /// A panic that the plain order has too is the test's own business.
    fn judge_panic(&self, run: &mut Run, mut fault: Fault) {
        let places = &fault.key.places;
        if self.briefing.pilot == Some(Pilot::Plain) {
            run.observed().task_panics.extend(places.iter().cloned());
        } else if !(run.config.allow_task_panics || run.is_over() || self.expects(&fault)) {
            fault.notes.push("it has no such panic in the plain order".to_owned());
            run.fail(fault);
        }
    }

    fn expects(&self, panic: &Fault) -> bool {
        let is_expected = |place| self.briefing.task_panics.contains(place);
        self.flavor.is_some() && panic.key.places.iter().all(is_expected)
    }

    /// Ends a run whose poll waits for a lock of the C library's, which a stopped poll may hold.
    pub fn give_up(&self) {
        if let Some(deliver) = &self.deliver {
            let notices = Notices { hidden_wait: true, ..Notices::default() };
            deliver(RunResult { notices, is_discarded: true, ..RunResult::empty() });
        }
    }
}
