//! Hosts a run in a current-thread tokio runtime with a paused clock.
//!
//! Our loop stays in charge. It polls our tasks under `Handle::block_on`, which gives them tokio's
//! context and budget but runs none of tokio's tasks. Those run only in *turns*, one task a turn,
//! and a turn is an event that the strategy chooses like any other.

mod budget;
mod guests;
mod turns;

use std::{
    future::poll_fn,
    task::{Poll, Waker},
    time::Duration,
};

use futures::FutureExt;
use tokio::runtime::{Builder, Runtime};

pub(crate) use guests::Guest;
pub(super) use guests::Guests;

use super::{
    Body, Run, TaskKind,
    drive::{Host, drive, drop_tasks},
    panics::{guarded, take_tokio_panic},
    run::current,
};
use turns::Turns;

/// After this many steps, a turn also reaches past the tasks that our steps keep waking.
const FAIR_AFTER: u64 = 1_000;

struct Tokio<'a> {
    runtime: &'a Runtime,
    turns: Turns<'a>,
}

pub(super) fn run_to_end(body: &dyn Body) {
    let runtime = build_runtime();
    let handle = runtime.handle().clone();
    let _context = handle.enter();
    let host = Tokio { runtime: &runtime, turns: Turns::new(&runtime) };
    current(|run| run.tokio = Some(Box::new(Guests::new(handle.clone(), host.turns.sentinel_id))));
    drive(body, &host);
    drop(host);
    guarded(|| drop(runtime));
    check_panics();
    // The destructors of tokio's tasks may have spawned more of ours.
    drop_tasks();
    drop(current(|run| run.tokio.take()));
}

fn build_runtime() -> Runtime {
    let mut builder = Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    // Come back to us after each task, and first run those that our steps woke.
    builder.event_interval(1).global_queue_interval(1);
    builder.on_thread_park(turns::end_idling_if_due).on_thread_unpark(turns::end_idling_if_due);
    #[cfg(tokio_unstable)]
    {
        let seed = current(|run| {
            run.notices().seeded_data = true;
            run.seed
        });
        builder.rng_seed(tokio::runtime::RngSeed::from_bytes(&seed.to_le_bytes()));
        builder.on_before_task_poll(guests::before_poll).on_task_terminate(guests::terminated);
    }
    builder.build().expect("a runtime with no I/O driver needs nothing from the system")
}

fn check_panics() {
    while let Some(fault) = take_tokio_panic() {
        current(|run| {
            if !run.rules.allow_task_panics {
                run.fail(fault);
            }
        });
    }
}

impl Tokio<'_> {
    fn injected(&self) -> usize {
        self.runtime.metrics().global_queue_depth()
    }

    /// The step of tokio's queue.
    fn take_turn(&self) {
        let is_fair = current(|run| run.result.steps > FAIR_AFTER);
        let extra = if is_fair { self.injected() } else { 0 };
        if (0..=extra).take_while(|_| self.turns.run_one()).count() > 0 {
            current(Run::note_unshuffled_turn);
        } else {
            current(|run| run.guests().count_idle_step());
        }
    }

    /// Runs tokio's tasks, up to the one whose step this is.
    fn run_until(&self, is_reached: impl Fn(&mut Run) -> bool) {
        while !current(&is_reached) && self.turns.run_one() {}
        current(|run| run.guests().may_have_work = true);
    }

    fn poll_shuffled(&self, waker: &Waker) -> Poll<()> {
        let waker = waker.clone();
        if let Some(tokio_waker) = current(|run| run.lend_to_guest(waker)) {
            tokio_waker.wake();
        }
        self.run_until(|run| !run.guests().is_lending());
        current(Run::end_lending)
    }
}

impl Host for Tokio<'_> {
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
        let mut poll = Some(poll);
        self.runtime.handle().block_on(poll_fn(|_| {
            budget::ration(current(|run| run.stepping.task));
            Poll::Ready(poll.take().map_or(Poll::Pending, |poll| poll()))
        }))
    }

    fn poll_guest(&self, waker: &Waker) -> Poll<()> {
        match current(|run| run.task(run.stepping.task).kind) {
            TaskKind::Shuffled => return self.poll_shuffled(waker),
            TaskKind::Runtime => self.take_turn(),
            _ => {}
        }
        Poll::Pending
    }

    fn after_step(&self) {
        // A gate in one of tokio's own tasks has opened, and its step is that task's poll.
        if current(Run::awaits_unshuffled_poll) {
            self.run_until(|run| !run.awaits_unshuffled_poll());
            current(Run::note_unshuffled_turn);
        }
        let has_moved = current(|run| {
            let (before, now) = (run.clock.now(), run.now());
            run.set_time(now);
            now != before
        });
        if has_moved {
            // Tokio fires its timers between turns, and `advance` promises that they have fired.
            self.turns.run_one();
            current(|run| run.guests().may_have_work = true);
        }
        let mut may_have_work =
            current(|run| std::mem::take(&mut run.guests().may_have_work)) || self.injected() > 0;
        // A turn for a shuffled task that has not been chosen only does bookkeeping.
        while may_have_work && current(|run| run.guests().unshuffled() == 0) {
            may_have_work = self.turns.run_one();
        }
        if may_have_work {
            current(Run::queue_turn);
        }
        check_panics();
    }

    fn creep(&self, by: Duration) {
        // The clock moves in the first poll. The rest of `advance` only yields.
        tokio::time::advance(by).now_or_never();
    }

    fn pass_time(&self) -> bool {
        self.turns.idle()
    }
}
