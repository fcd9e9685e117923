//! The life of one run under the command.

use std::{
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use tokio::{
    __interleavings::{self as edited, HostedRuntime},
    runtime::Builder,
};

use super::{
    blocking::seed_this_thread,
    hooks::{RunScheduler, TokioHooks, YIELDS},
    host::CommandHost,
    mode::Mode,
    preempt,
    relay::{Placement, Seat},
    shared::{Arrival, Shared, with_shared},
};
use crate::{
    executor::{
        Body, Flavor, HostState, Run, TaskId, Watch, current, drop_tasks, guarded, take_steps,
        tear_down,
    },
    model::LaneKey,
    sync::lock,
};

/// As much as a test's own thread has, since tokio would poll the task there.
const STACK_SIZE: usize = 8 << 20;
/// The C library gives about this many threads a part of the heap each, even on one core.
const WORKERS_IN_A_PILOT: usize = 6;

pub(crate) fn run(body: &dyn Body) {
    edited::install(&TokioHooks);
    preempt::install();
    #[cfg(target_os = "linux")]
    super::linux::install();
    let host = current(|run| {
        // Every thread's `HashMap`s and `rand` follow the seed.
        run.notices().seeded_data = true;
        run.notices().unstoppable_tasks = cfg!(interleavings_preempt)
            && run.briefing.as_ref().is_some_and(|briefing| briefing.keeps_tasks_at_home);
        run.host = Some(&Time);
        run.lanes.order_as_tokio_does();
        Arc::new(Shared::new(run, placement(run)))
    });
    // Only a `#[tokio::test]` is sure to have a process for each run.
    #[cfg(target_os = "linux")]
    if host.flavor.is_some() {
        super::linux::stay_on_this_processor();
    }
    let host = start(host);
    let (shared, runtime) = (&host.shared, &host.driver.runtime);

    let mut main = None;
    runtime.enter(|| {
        main = Some(body.start());
        take_steps(current(Run::begin_step), &mut main, &*host, |work| shared.relay.route(work));
    });

    report_observations(&host);
    shared.relay.dismiss_workers();
    // A poll that is blocked for good holds locks that destructors may need.
    if shared.relay.has_suspended() {
        std::mem::forget(main);
        return current(|run| run.tasks.leak());
    }
    release_threads(shared);
    runtime.enter(|| tear_down(main));
    guarded(|| runtime.shut_down());
    release_threads(shared);
    shared.tasks.clear();
    // The destructors of tokio's tasks may have spawned more of ours.
    drop_tasks();
}

fn placement(run: &Run) -> Placement {
    let briefing = run.briefing.clone().unwrap_or_default();
    match run.config.tokio_test.map(|test| test.flavor) {
        Some(Flavor::Local) => Placement::Home,
        _ if briefing.keeps_tasks_at_home => Placement::Home,
        _ if cfg!(interleavings_preempt) && briefing.pilot.is_some() => {
            Placement::Spread(WORKERS_IN_A_PILOT)
        }
        Some(Flavor::MultiThread) => Placement::AnyWorker,
        _ if cfg!(interleavings_preempt) => Placement::AnyWorker,
        _ => Placement::Home,
    }
}

fn start(shared: Arc<Shared>) -> Arc<CommandHost> {
    shared.enter();
    let test = current(|run| run.config.tokio_test);
    let mut builder = Builder::new_current_thread();
    // Where `std::time` cannot be made virtual, only a paused clock is.
    let is_paused = test.is_none_or(|test| test.start_paused) || !cfg!(target_os = "linux");
    builder.enable_all().start_paused(is_paused);
    let scheduler = Arc::new(RunScheduler(Arc::clone(&shared)));
    let is_local = shared.flavor == Some(Flavor::Local);
    let runtime = Mode::Driver.during(|| HostedRuntime::new(&mut builder, is_local, scheduler));
    let runtime = runtime.expect("the system would not give tokio what its runtime needs");
    let host = Arc::new(CommandHost::new(shared, runtime));
    YIELDS.set(Arc::clone(&host.yields));

    let (weak, name) = (Arc::downgrade(&host), thread::current().name().map(str::to_owned));
    host.shared.relay.start_workers_with(move |seat, _| start_worker(&weak, seat, name.clone()));
    host
}

fn start_worker(host: &Weak<CommandHost>, seat: Arc<Seat>, name: Option<String>) {
    let host = host.upgrade().expect("the home thread holds it");
    let seed = host.shared.next_thread_seed();
    let work = move || {
        let shared = &host.shared;
        let _watch = Watch::begin(shared.shows_panics, shared.seed, || None);
        shared.enter();
        YIELDS.set(Arc::clone(&host.yields));
        seed_this_thread(seed);
        seat.take();
        host.driver.runtime.enter(|| {
            take_steps(seat.wait(), &mut None, &*host, |work| shared.relay.route(work));
        });
    };
    let builder = thread::Builder::new().name(name.unwrap_or_default()).stack_size(STACK_SIZE);
    builder.spawn(work).expect("the system would not start a thread for a task");
}

fn report_observations(CommandHost { shared, driver, .. }: &CommandHost) {
    if shared.briefing.pilot.is_some() {
        // The survey learns from this what the timers' own memory is. A poll that is blocked for good
        // may hold their lock.
        if !shared.relay.has_suspended() {
            driver.next_timer();
        }
        current(|run| {
            let has_choices = run.lanes.iter().nth(1).is_some() || !run.config.latency.is_zero();
            let observed = run.observed();
            observed.contexts = lock(&shared.survey).contested_contexts();
            observed.has_moved_tasks = shared.relay.has_moved_tasks();
            observed.has_choices |= has_choices;
        });
    }
}

fn release_threads(shared: &Shared) {
    for arrival in shared.take_arrivals() {
        if let Arrival::Thread(thread) = arrival {
            current(|run| shared.threads.add(run, thread));
        }
    }
    guarded(|| shared.threads.release_all());
}

/// The clock of the run that this thread is in.
struct Time;

impl HostState for Time {
    fn now(&self) -> Duration {
        Mode::Driver.during(|| with_shared(|shared, _| shared.clock.now())).unwrap_or_default()
    }

    fn round_down(&self, latency: Duration) -> Duration {
        latency
    }

    fn caller(&self, _: &mut dyn FnMut(LaneKey) -> TaskId) -> Option<TaskId> {
        None
    }

    fn describe_unlisted_tasks(&self) -> Option<String> {
        None
    }
}
