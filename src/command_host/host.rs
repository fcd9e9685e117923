//! What the executor's loop asks of the host.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
    task::Poll,
    time::Duration,
};

use tokio::__interleavings::HostedRuntime;

use super::{
    blocking::recall_those_aside, driver::Driver, idle, mode::Mode, operations::Yields,
    poll::PollState, shared::Shared,
};
use crate::{
    executor::{Here, Host, Run, TaskId, TaskKind, Wait, current, postpone},
    model::{Action, ChoiceKind, Map, Pilot},
    sync::lock,
};

/// A delay is this many equal parts of what its task has left, or fewer.
const DELAY_LEVELS: u32 = 8;

pub(super) struct CommandHost {
    pub shared: Arc<Shared>,
    pub driver: Driver,
    pub yields: Arc<Yields>,
    /// For how long each task has been held up.
    delays: Mutex<Map<TaskId, Duration>>,
    /// The real time that the run has waited for what it does not control.
    waited: Mutex<Duration>,
}

impl CommandHost {
    pub fn new(shared: Arc<Shared>, runtime: HostedRuntime) -> Self {
        let (delays, waited, yields) = Default::default();
        Self { shared, driver: Driver::new(runtime), yields, delays, waited }
    }

    /// Chooses whether the task that is stepping is held up, as on a busy machine. In all, that
    /// lasts no longer than the latency, so a retry loop ends.
    fn holds_up(&self) -> bool {
        let (task, latency) = current(|run| (run.stepping.task(), run.config.latency));
        // A clock that the test has paused moves only when no task can run.
        let is_exempt = || self.yields.is_body_settling() || self.is_paused_by_test();
        if latency.is_zero() || is_exempt() {
            return false;
        }
        let mut delays = lock(&self.delays);
        let so_far = delays.entry(task).or_default();
        current(|run| {
            let has_just_waited = run.lanes[run.stepping.lane()].action == Action::Timer;
            let rarity = (*so_far < latency && !has_just_waited).then_some(1);
            let level =
                run.choose_rarely(ChoiceKind::Delay, u64::from(DELAY_LEVELS) + 1, rarity, 0);
            let delay = (latency - *so_far) / DELAY_LEVELS * level as u32;
            *so_far += delay;
            if level > 0 {
                postpone(run, task, Action::Timer, Some(Wait::Until(run.now() + delay)));
                run.note_calls(Here::Postponed(run.lanes[run.lanes.last_of(task)].key));
            }
            level > 0
        })
    }

    fn is_paused_by_test(&self) -> bool {
        self.shared.flavor.is_some() && self.driver.is_paused()
    }

    fn poll_tokio_task(&self, task: TaskId) -> Poll<()> {
        let tasks = &self.shared.tasks;
        let runnable = tasks.fetch(task, |waker| Mode::Bookkeeping.during(|| waker.wake()));
        // Another thread has aborted it, and the news is on its way.
        let Some(runnable) = runnable else { return Poll::Pending };
        let id = runnable.id;
        PollState::default().restore();
        self.in_poll(|| Mode::Bookkeeping.during(|| runnable.run()));
        if tasks.remove_if_ended(id, task) { Poll::Ready(()) } else { Poll::Pending }
    }

    fn in_poll<T>(&self, poll: impl FnOnce() -> T) -> T {
        self.shared.running_poll.begin(current(|run| run.steps()));
        let outcome = poll();
        self.shared.running_poll.end();
        outcome
    }
}

impl Host for CommandHost {
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
        if self.holds_up() {
            return Poll::Pending;
        }
        let task = current(|run| run.stepping.task());
        PollState::begin(current(|run| run.tasks[task].site), None);
        let poll = AssertUnwindSafe(|| HostedRuntime::with_budget(|| Mode::Poll.during(poll)));
        let outcome = self.in_poll(|| panic::catch_unwind(poll)).unwrap_or_else(|payload| {
            if PollState::get().forced_to_yield.is_some() {
                current(Run::discard);
            }
            panic::resume_unwind(payload)
        });
        if outcome.is_ready() && task == TaskId::BODY {
            if PollState::get().forced_to_yield.is_some() {
                current(Run::discard);
            }
            // Tokio runs no task once a test's body has returned. The plain pilot does, so that a
            // task's panic at the body's end is known to be usual.
            if self.shared.flavor.is_some() && self.shared.briefing.pilot != Some(Pilot::Plain) {
                current(Run::end_unless_owed);
            }
        }
        outcome
    }

    fn poll_hosted(&self) -> Poll<()> {
        let (task, kind) =
            current(|run| (run.stepping.task(), run.tasks[run.stepping.task()].kind));
        match kind {
            _ if self.holds_up() => Poll::Pending,
            TaskKind::Thread => self.shared.threads.step(task),
            _ => self.poll_tokio_task(task),
        }
    }

    fn after_step(&self) {
        self.driver.catch_up(&self.shared);
        current(|run| {
            self.shared.threads.gather_loose(run);
            recall_those_aside(run);
            self.yields.end_long_settling(run);
        });
    }

    fn creep(&self, by: Duration) {
        if !self.is_paused_by_test() {
            self.driver.advance(&self.shared, by);
        }
    }

    fn pass_time(&self) -> bool {
        let mut waited = *lock(&self.waited);
        let goes_on = idle::pass_time(&self.shared, &self.driver, &mut waited);
        *lock(&self.waited) = waited;
        goes_on
    }
}
