//! Tells a call that waits from one that is slow.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    future::poll_fn,
    task::Poll,
    time::{Duration, Instant},
};

use futures_timer::Delay;
use interleavings_core::{executor::Passage, model::Site};
use interleavings_protocol::hooks::{GateStop, Reason};

use crate::wrap::{
    reach::{Gate, in_run, with_run},
    yield_now,
};

/// In a run, a call waits if none has returned in this much virtual time. A run that keeps busy, as
/// with a timer that ticks, gets this many steps.
const VIRTUAL_TIME: Duration = Duration::from_secs(3600);
const STEPS: u64 = 5_000;
/// What a call has set off gets this many steps to finish.
const STEPS_OF_A_PAUSE: u64 = 1_000;
/// Outside a run, a call gets this long, or this many times the longest wait that has had an end.
const REAL_TIME: Duration = Duration::from_millis(25);
const RATIO: u32 = 4;
/// An operation that has never been seen to wait gets this long.
const REAL_TIME_AT_FIRST: Duration = Duration::from_secs(2);

/// How many times the usual steps, or the usual real time, each wait has.
#[derive(Clone, Copy)]
pub(super) enum Look {
    First = 1,
    /// Steps, unlike real time, are nearly the same whenever a call is made.
    Second = 2,
    Long = 20,
}

pub(super) struct Patience {
    site: Site,
    /// The user's setting, which takes the place of all the rest.
    fixed: Option<Duration>,
    look: Cell<Look>,
    /// Whether a wait has been given up that might still have had an end.
    was_hasty: Cell<bool>,
    /// The steps of all the waits in which the run has only kept busy.
    idle_steps: Cell<u64>,
    longest_real_wait: Cell<Duration>,
    operations_that_wait: RefCell<BTreeSet<usize>>,
}

impl Patience {
    pub fn new(site: Site, fixed: Option<Duration>) -> Self {
        let (was_hasty, idle_steps, longest_real_wait, operations_that_wait) = Default::default();
        let look = Cell::new(Look::First);
        Self { site, fixed, look, was_hasty, idle_steps, longest_real_wait, operations_that_wait }
    }

    pub fn begin_look(&self, look: Look) {
        self.look.set(look);
        self.was_hasty.set(false);
    }

    pub fn was_hasty(&self) -> bool {
        self.was_hasty.get()
    }

    pub fn idle_steps(&self) -> u64 {
        self.idle_steps.get()
    }

    /// Returns when the calls that are under way have had their time.
    pub async fn run_out(&self) {
        let factor = self.look.get() as u32;
        if in_run() {
            let steps = self.fixed.is_none().then(|| STEPS * u64::from(factor));
            let deadline = elapsed().saturating_add(self.fixed.unwrap_or(VIRTUAL_TIME));
            self.lull(Some(deadline), steps).await;
            self.was_hasty.set(self.was_hasty() || elapsed() < deadline);
        } else {
            let time = (REAL_TIME * factor).max(RATIO * self.longest_real_wait.get());
            Delay::new(self.fixed.unwrap_or(time)).await;
            self.was_hasty.set(self.fixed.is_none());
        }
    }

    /// Gives calls of these `operations` more real time, unless all of them are known to wait.
    pub async fn run_out_for(&self, operations: BTreeSet<usize>) {
        let is_known = operations.is_subset(&self.operations_that_wait.borrow());
        if !is_known && !in_run() && self.fixed.is_none() {
            Delay::new(REAL_TIME_AT_FIRST).await;
            self.operations_that_wait.borrow_mut().extend(operations);
        }
    }

    /// Notes that a call has returned after a wait that began at `since`.
    pub fn note_slow_call(&self, since: Instant) {
        self.longest_real_wait.set(self.longest_real_wait.get().max(since.elapsed()));
    }

    /// Lets other tasks finish what the last call has set off, and lets `time` pass.
    pub async fn pause(&self, time: Duration) {
        if in_run() {
            self.lull((!time.is_zero()).then(|| elapsed() + time), Some(STEPS_OF_A_PAUSE)).await;
        } else if time.is_zero() {
            yield_now().await;
        } else {
            Delay::new(time).await;
        }
    }

    async fn lull(&self, deadline: Option<Duration>, most_steps: Option<u64>) {
        let reason = Reason::Lull { deadline, steps: most_steps };
        let (stop, mut gate) = (GateStop { reason, site: self.site, label: None }, Gate::default());
        let first_step = steps();
        poll_fn(|cx| match gate.pass_and_release(cx, &stop) {
            Passage::Held => Poll::Pending,
            Passage::Through => Poll::Ready(()),
            Passage::Outside => {
                panic!("an `Operations` cannot be checked inside `block_on` in a run")
            }
        })
        .await;
        let taken = steps().saturating_sub(first_step);
        if deadline.is_some() || Some(taken) >= most_steps {
            self.idle_steps.set(self.idle_steps() + taken);
        }
    }
}

pub(super) fn elapsed() -> Duration {
    with_run(|run| run.elapsed()).unwrap_or_default()
}

pub(super) fn steps() -> u64 {
    with_run(|run| run.steps()).unwrap_or_default()
}
