//! One run's runtime, and what the executor's loop asks of it.

use std::{cell::Cell, sync::Arc, task::Poll, time::Duration};

use futures::FutureExt;
use interleavings_core::executor::{
    Body, Host, LaneState, TaskKind, current, drive, drop_tasks, guarded, io_refusals,
    is_io_refusal,
};
use tokio::runtime::{Builder, Runtime};

use super::{
    advice,
    blocking::Pool,
    budget, idle, panics,
    rounds::{Queue, Rounds},
    sockets,
    tasks::{TokioTasks, tasks},
};

/// After this many steps, a round also reaches past the tasks that our steps keep waking.
const FAIR_AFTER: u64 = 1_000;

pub(crate) fn run(body: &dyn Body) {
    let _watch = panics::watcher()();
    // Where a panic aborts, there would be no second try.
    let has_io = sockets::ARE_SUPPORTED && (cfg!(panic = "abort") || !current(|run| run.skips_io));
    let (pool, refusals) = (&Arc::new(Pool::new()), io_refusals());
    let runtime = build(pool, has_io);
    let handle = runtime.handle().clone();
    let _context = handle.enter();
    TokioTasks::install(handle.clone());
    let (rounds, ticks) = (Rounds::new(&runtime), &Cell::new(0));
    drive(body, &Tokio { pool, rounds, may_have_work: false.into(), ticks });
    pool.close();
    shut_down(runtime);
    panics::fail_with(pool.take_panics());
    // The destructors of tokio's tasks may have spawned more of ours.
    drop_tasks();
    current(|run| {
        let was_refused = io_refusals() != refusals
            || run.fault().is_some_and(|fault| is_io_refusal(&fault.message));
        run.notices().uses_io =
            if has_io { sockets::end_run() } else { sockets::ARE_SUPPORTED && was_refused };
        advice::add(run, ticks.get());
    });
    TokioTasks::uninstall();
}

fn shut_down(runtime: Runtime) {
    // Tokio drops all of its tasks in one call, and the watchdog must see each as progress.
    let metrics = runtime.metrics();
    current(|run| run.heartbeat.set_gauge(Some(Box::new(move || metrics.num_alive_tasks()))));
    guarded(|| drop(runtime));
    current(|run| Arc::clone(&run.heartbeat)).set_gauge(None);
}

fn build(pool: &Arc<Pool>, has_io: bool) -> Runtime {
    let mut builder = Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    if has_io {
        // Unlike `enable_io`, this method is there whichever features the user's tokio has.
        builder.enable_all();
        sockets::begin_run();
    }
    // The runtime returns to our loop after each task, and first runs those that our steps woke.
    builder.event_interval(1).global_queue_interval(1);
    builder.on_thread_park(idle::end_if_due).on_thread_unpark(idle::end_if_due);
    pool.install(&mut builder);
    #[cfg(tokio_unstable)]
    super::hooks::install(&mut builder);
    builder.build().expect("the system would not give tokio its I/O driver")
}

struct Tokio<'a> {
    pool: &'a Pool,
    rounds: Rounds<'a>,
    /// The runtime has run since its queue was last seen to be empty.
    may_have_work: Cell<bool>,
    /// How often the clock has jumped to a timer.
    ticks: &'a Cell<u64>,
}

impl Tokio<'_> {
    fn run_one(&self) -> bool {
        // A round that finds no task polls the sockets, and that may wake one.
        let has_run = self.rounds.run_one() || (sockets::are_open() && self.rounds.run_one());
        self.may_have_work.set(has_run);
        has_run
    }

    /// Takes the step that stands for tokio's queue.
    fn take_round(&self) {
        let is_fair = current(|run| run.steps() > FAIR_AFTER);
        let extra = if is_fair { tasks(|tasks| tasks.injected()) } else { 0 };
        // With `tokio_unstable`, each poll was already a step in its task's own lane.
        if (0..=extra).take_while(|_| self.run_one()).count() > 0 && !cfg!(tokio_unstable) {
            current(|run| run.lanes.add_to_order(run.stepping.lane()));
        }
    }

    /// Runs tokio's tasks, up to the one whose step this is. None is in the queue twice.
    fn run_while(&self, is_ahead: impl Fn() -> bool) {
        for _ in 0..self.rounds.runtime.metrics().num_alive_tasks() {
            if !is_ahead() || !self.run_one() {
                return;
            }
        }
    }

    /// Follows `advance`, after which code expects the timers that it passed to have fired.
    fn follow_clock(&self) {
        let now = current(|run| run.now());
        if now != current(|run| run.clock.now()) {
            current(|run| {
                run.clock.move_to(now, &mut run.lanes);
                if run.now() != now {
                    run.fail(advice::clock_is_running(run.config.site));
                }
            });
            self.run_one();
            self.may_have_work.set(true);
        }
    }

    /// Makes an event of whatever tokio has to do.
    fn queue_work(&self) {
        // Any step may have written to a socket. A round knows whether it ran anything.
        if sockets::are_open()
            && !self.rounds.stands_for(current(|run| run.stepping.task()), Queue::Tasks)
        {
            self.may_have_work.set(true);
        }
        // A shuffled task's first round only hands its waker over, which is not worth a choice.
        if !has_unshuffled() && (tasks(|tasks| tasks.has_unpolled()) || self.may_have_work.get()) {
            while !has_unshuffled() && self.run_one() {}
        }
        let may_have_local = self.may_have_work.take() && self.rounds.may_have_local();
        if may_have_local || tasks(|tasks| tasks.injected()) > 0 {
            self.rounds.queue(Queue::Tasks);
        }
        if self.pool.has_held_thread() {
            self.rounds.queue(Queue::BlockingJobs);
        }
    }
}

/// Whether any task from `tokio::spawn` is alive. Without `tokio_unstable`, the report says so.
fn has_unshuffled() -> bool {
    let is_alive = tasks(|tasks| tasks.unshuffled()) > 0;
    current(|run| run.notices().unshuffled_tasks |= is_alive && !cfg!(tokio_unstable));
    is_alive
}

/// Whether a gate in one of tokio's own tasks has opened, so that its step is that task's poll.
fn awaits_unshuffled_poll() -> bool {
    current(|run| {
        let lane = &run.lanes[run.stepping.lane()];
        lane.state == LaneState::Open && run.tasks[lane.owner].kind.is_unshuffled()
    })
}

impl Host for Tokio<'_> {
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
        self.rounds.runtime.handle().block_on(async {
            budget::ration(current(|run| run.stepping.task()));
            poll()
        })
    }

    fn poll_hosted(&self) -> Poll<()> {
        let task = current(|run| run.stepping.task());
        match current(|run| run.tasks[task].kind) {
            TaskKind::HostQueue if self.rounds.stands_for(task, Queue::Tasks) => self.take_round(),
            TaskKind::HostQueue => self.pool.take_round(),
            TaskKind::Hosted => {
                tasks(|tasks| tasks.admit(Some(task)));
                self.run_while(|| tasks(|tasks| tasks.is_admitting()));
                tasks(|tasks| tasks.admit(None));
            }
            _ => {}
        }
        if current(|run| run.tasks[task].is_done) { Poll::Ready(()) } else { Poll::Pending }
    }

    fn after_step(&self) {
        self.run_while(awaits_unshuffled_poll);
        self.follow_clock();
        self.queue_work();
        panics::fail_with(self.pool.take_panics());
    }

    fn creep(&self, by: Duration) {
        // The clock moves in the first poll. The rest of `advance` only yields.
        guarded(|| tokio::time::advance(by).now_or_never());
    }

    fn pass_time(&self) -> bool {
        if idle::empty_the_network(&self.rounds) {
            self.may_have_work.set(true);
            return true;
        }
        let has_ticked = idle::pass_time(&self.rounds);
        self.ticks.update(|ticks| ticks + u64::from(has_ticked));
        self.may_have_work.set(has_ticked || idle::wait_for_a_thread(&self.rounds));
        self.may_have_work.get()
    }
}
