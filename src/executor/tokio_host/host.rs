//! What the executor's loop asks of the runtime.

use std::{
    cell::Cell,
    future::poll_fn,
    task::{Poll, Waker},
    time::Duration,
};

use futures::FutureExt;
use tokio::runtime::Runtime;

use super::{
    Guests, blocking::Pool, budget, check_panics, fail_with_task_panic, guests::Queue, idle,
    turns::Turns,
};
use crate::executor::{Run, TaskKind, drive::Host, panics::guarded, run::current};

/// After this many steps, a turn also reaches past the tasks that our steps keep waking.
const FAIR_AFTER: u64 = 1_000;

pub(super) struct Tokio<'a> {
    runtime: &'a Runtime,
    pool: &'a Pool,
    turns: Turns<'a>,
    /// The runtime has run since its queue was last seen to be empty.
    may_have_work: Cell<bool>,
}

impl<'a> Tokio<'a> {
    pub fn new(runtime: &'a Runtime, pool: &'a Pool) -> Self {
        let turns = Turns::new(runtime);
        let guests = Guests::new(runtime.handle().clone(), turns.sentinel_id);
        current(|run| run.tokio = Some(Box::new(guests)));
        Self { runtime, pool, turns, may_have_work: false.into() }
    }

    fn run_one(&self) -> bool {
        let has_run = self.turns.run_one();
        self.may_have_work.set(has_run);
        has_run
    }

    /// The step of tokio's queue.
    fn take_turn(&self) {
        let is_fair = current(|run| run.result.steps > FAIR_AFTER);
        let extra = if is_fair { self.turns.injected() } else { 0 };
        if (0..=extra).take_while(|_| self.run_one()).count() > 0 {
            current(Run::add_turn_to_order);
        }
    }

    /// Runs tokio's tasks, up to the one whose step this is. None is in the queue twice.
    fn run_until(&self, is_reached: impl Fn(&mut Run) -> bool) {
        for _ in 0..self.runtime.metrics().num_alive_tasks() {
            if current(&is_reached) || !self.run_one() {
                return;
            }
        }
    }

    fn poll_shuffled(&self) -> Poll<()> {
        if let Some(tokio_waker) = current(Run::admit_shuffled) {
            tokio_waker.wake();
        }
        self.run_until(|run| !run.guests().is_admitting);
        current(Run::end_shuffled_step)
    }

    /// A gate in one of tokio's own tasks has opened, and its step is that task's poll.
    fn poll_unshuffled_behind_gate(&self) {
        if current(Run::awaits_unshuffled_poll) {
            self.run_until(|run| !run.awaits_unshuffled_poll());
        }
    }

    /// Follows `advance`, after which code expects the timers that it passed to have fired.
    fn follow_clock(&self) {
        if current(Run::follow_tokio_clock) {
            self.run_one();
            self.may_have_work.set(true);
        }
    }

    /// Makes an event of whatever tokio has to do.
    fn queue_work(&self) {
        let (has_unshuffled, has_newcomers) =
            current(|run| (run.notice_unshuffled(), run.guests().has_newcomers()));
        // A shuffled task's first turn only hands its waker over, which is not worth a choice.
        if !has_unshuffled && (has_newcomers || self.may_have_work.get()) {
            while current(|run| !run.notice_unshuffled()) && self.run_one() {}
        }
        if (self.may_have_work.take() && self.turns.may_have_local()) || self.turns.injected() > 0 {
            current(|run| run.queue_turn(Queue::Tasks));
        }
        if self.pool.has_held_thread() {
            current(|run| run.queue_turn(Queue::BlockingJobs));
        }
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

    fn poll_guest(&self, _: &Waker) -> Poll<()> {
        match current(|run| (run.task(run.stepping.task).kind, run.stepping_queue())) {
            (TaskKind::Shuffled, _) => return self.poll_shuffled(),
            (_, Some(Queue::Tasks)) => self.take_turn(),
            (_, Some(Queue::BlockingJobs)) => self.pool.take_turn(),
            (_, None) => {}
        }
        Poll::Pending
    }

    fn after_step(&self) {
        self.poll_unshuffled_behind_gate();
        self.follow_clock();
        self.queue_work();
        check_panics();
        self.pool.take_panics().into_iter().for_each(fail_with_task_panic);
    }

    fn creep(&self, by: Duration) {
        // The clock moves in the first poll. The rest of `advance` only yields.
        guarded(|| tokio::time::advance(by).now_or_never());
    }

    fn pass_time(&self) -> bool {
        let goes_on = idle::pass_time(&self.turns);
        self.may_have_work.set(goes_on);
        goes_on
    }
}
