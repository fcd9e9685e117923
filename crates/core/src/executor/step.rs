//! What the run does between polls: it chooses the next step, keeps its limits, and waits.

use std::{
    task::Waker,
    time::{Duration, Instant},
};

use super::{
    clock::CREEP,
    config::RunKind,
    hang::RunView,
    lanes::Lane,
    run::{Phase, Run},
    tasks::{TaskFuture, TaskKind},
    waker,
};
use crate::model::{Action, ChoiceKind, Fault};

/// The steps that ready tasks may take once the body has returned.
const DRAIN_STEPS: u64 = 10_000;

/// What a poll needs, taken out of the run so that the task's code can reach the run.
pub struct Polling {
    /// `None` for the kinds of task whose future is kept elsewhere.
    pub future: Option<TaskFuture>,
    pub waker: Waker,
}

/// What the loop that drives a run must do next.
pub enum Work {
    /// Poll the task that is stepping.
    Poll(Polling),
    /// Drop the task that is stepping, which was aborted.
    Cancel,
    /// A gate has opened under a waker other than its task's, such as a `FuturesUnordered`'s.
    Wake,
    /// Go on with a suspended poll. Only the engine suspends polls, so only the engine gets this
    /// work.
    Resume,
    /// The step needs no more than has been done.
    Nothing,
    /// Let the clock creep this far.
    Creep(Duration),
    /// No lane is ready, so let time pass or look for a deadlock.
    Idle,
    /// Stop, since the run takes no more steps.
    Over,
}

impl Run {
    /// Chooses the next step, and begins it. A lane that is chosen while `has_thread` is false for
    /// it is parked, and another is chosen.
    #[inline(always)]
    pub fn begin_step(&mut self, has_thread: impl Fn(&Lane) -> bool) -> Work {
        if (self.result.steps >= self.next_check || self.wakers.inbox().has_wakes())
            && let Some(work) = self.check()
        {
            return work;
        }
        let mut chosen = self.lanes.choose_next();
        while let Some(id) = chosen.filter(|&id| !has_thread(&self.lanes[id])) {
            self.lanes.park(id);
            chosen = self.lanes.choose_next();
        }
        let Some(id) = chosen else { return Work::Idle };
        self.result.steps += 1;
        if self.lanes.chooser().is_recording() {
            self.record_step(id, false);
        }
        let lane = self.lanes.begin_step(id);
        let (task, action, has_waker) = (lane.owner, lane.action, lane.waker.is_some());
        self.heartbeat.step(self.result.steps, lane.origin, lane.site);
        self.stepping.begin(task, id);
        if action == Action::Resume {
            return Work::Resume;
        }
        if !has_waker {
            return self.begin_poll();
        }
        self.stepping.begin_waking();
        self.stepping.wake_next(self.lanes.swap_waker(id, None));
        Work::Wake
    }

    /// Polls the task if the gate's wake-up has reached it.
    pub fn end_waking(&mut self) -> Work {
        if self.stepping.end_activity() { self.begin_poll() } else { Work::Nothing }
    }

    #[inline(always)]
    fn begin_poll(&mut self) -> Work {
        let id = self.stepping.task();
        let task = &self.tasks[id];
        // A finished task's lane can still step, for a gate that the task gave away.
        if task.is_done {
            return Work::Nothing;
        }
        let (mut waker, is_aborted) = (waker::untraced(self, task.waker), task.is_aborted);
        if let Some(lane) = task.queued {
            self.lanes.free(lane);
        }
        if self.config.strict_wakers || self.tracer.is_some() {
            waker = self.strict_or_traced_waker();
        }
        self.stepping.begin_polling(&waker);
        let future = self.tasks.begin_poll(id, self.result.steps);
        if is_aborted {
            self.tasks.put_future(id, future);
            return Work::Cancel;
        }
        Work::Poll(Polling { future, waker })
    }

    #[cold]
    fn strict_or_traced_waker(&mut self) -> Waker {
        let id = self.stepping.task();
        if self.is_strict() && self.tasks[id].last_poll > 0 {
            let (old, site) = (self.tasks[id].waker, self.tasks[id].site);
            let waker = self.maybe_replace_waker(old, self.stepping.lane(), site);
            self.tasks.replace_waker(id, waker);
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.begin_poll(id, self.result.steps);
        }
        waker::waker_of(self, id)
    }

    /// Ends a poll that gave `Pending`. The task gets `future` back, and is queued if it was woken.
    #[inline(always)]
    pub fn end_pending_poll(&mut self, future: Option<TaskFuture>) {
        let id = self.stepping.task();
        self.tasks.put_future(id, future);
        if self.stepping.end_activity() {
            self.queue_task(id, Action::Wake);
        } else if self.is_strict() && self.choose_for(id, ChoiceKind::ExtraPoll, 2) == 1 {
            self.queue_task(id, Action::ExtraPoll);
        }
    }

    /// Ends the poll in which the stepping task finished.
    #[inline]
    pub fn end_last_poll(&mut self) {
        self.stepping.end_activity();
        self.finish_task(self.stepping.task());
    }

    /// Whether the stepping task gets strict wakers. The host's queue is no future, so it has no
    /// contract to keep.
    fn is_strict(&self) -> bool {
        self.config.strict_wakers && self.tasks[self.stepping.task()].kind != TaskKind::HostQueue
    }

    /// Does all that is rarely needed between steps.
    #[cold]
    fn check(&mut self) -> Option<Work> {
        let (steps, limit) = (self.result.steps, self.config.max_steps);
        let max_steps = limit.saturating_mul(1 + u64::from(self.lanes.chooser().is_in_overtime()));
        let drained_at = match self.phase {
            Phase::Draining { since } => max_steps.min(since + DRAIN_STEPS),
            Phase::Body | Phase::Teardown => u64::MAX,
        };
        if self.is_over() || (steps >= drained_at && !self.callbacks.are_outstanding()) {
            return Some(Work::Over);
        }
        if steps >= max_steps {
            let is_busy = self.clock.has_been_busy(limit);
            let has_hidden_timers = self.host.is_some() || self.config.kind != RunKind::Library;
            let is_held_up = self.clock.hurry(limit, has_hidden_timers, &self.lanes)
                || self.lanes.chooser().has_held_up(is_busy);
            if is_held_up && self.lanes.chooser().begin_overtime() {
                return self.check();
            }
            self.fail_as(|view| view.step_limit(limit, max_steps));
            return Some(Work::Over);
        }
        if self.wakers.inbox().has_wakes() {
            self.receive_remote_wakes();
        }
        let creep_at = self.clock.creep_at();
        if steps >= creep_at {
            self.clock.note_creep();
            return Some(Work::Creep(CREEP));
        }
        self.lulls.end_overdue(steps, &mut self.lanes);
        if let Some(stride) = self.lulls.creep(steps, &self.clock) {
            return Some(Work::Creep(stride));
        }
        self.next_check = creep_at.min(max_steps).min(drained_at).min(self.lulls.next_check());
        None
    }

    /// Whether the run has failed or been ended, and so takes no more steps.
    pub fn is_over(&self) -> bool {
        self.is_over || self.result.fault.is_some()
    }

    /// Takes no step after this one.
    pub fn end(&mut self) {
        (self.is_over, self.next_check) = (true, 0);
    }

    /// Ends a run that has not failed so far, and passes it whatever follows.
    pub fn discard(&mut self) {
        self.result.is_discarded = self.result.fault.is_none();
        self.end();
    }

    /// Delivers the wake-ups that have come from other threads and from nested runs.
    pub fn receive_remote_wakes(&mut self) {
        for wake in self.wakers.inbox().take() {
            let is_ours = self.wake(wake.token);
            self.notices().foreign_wake |= is_ours && wake.is_foreign;
        }
    }

    /// Counts work of the host's as so many steps.
    pub fn spend_steps(&mut self, steps: u64) {
        self.result.steps += steps;
        self.heartbeat.resume(self.result.steps);
    }

    /// Notes that the body has returned. Tasks that are ready get a limited number of further
    /// steps.
    pub fn begin_draining(&mut self) {
        (self.phase, self.next_check) = (Phase::Draining { since: self.result.steps }, 0);
    }

    /// Whether the run should go on, and let time pass, when nothing is ready.
    pub(super) fn has_reason_to_wait(&mut self) -> bool {
        self.phase == Phase::Body || self.callbacks.are_outstanding()
    }

    /// Gives a real thread the time to wake a task, so that it is not taken for a deadlock. `wait`
    /// waits for at most the time that it is given, and tells whether one did.
    pub fn wait_for_thread(&mut self, wait: impl FnOnce(&mut Self, Duration) -> bool) -> bool {
        let limit = self.begin_wait_for_thread();
        let has_come = wait(self, limit);
        self.end_wait_for_thread(has_come);
        has_come
    }

    /// Begins a wait for another thread, and gives the longest that it may last.
    pub fn begin_wait_for_thread(&mut self) -> Duration {
        self.heartbeat.rest();
        self.thread_wait
    }

    /// Notes how a wait for another thread ended. After one wait in vain, the run waits no more.
    pub fn end_wait_for_thread(&mut self, has_come: bool) {
        if !has_come && !self.thread_wait.is_zero() {
            (self.thread_wait, self.result.waited_in_vain) = (Duration::ZERO, true);
        }
    }

    /// Whether a wake-up that gives the run something to do comes within `limit`. Any other, such
    /// as that of a task that has finished, does not make the wait longer.
    pub fn wait_for_wake(&mut self, limit: Duration) -> bool {
        self.lanes.chooser().has_news = false;
        let (started, mut left) = (Instant::now(), Some(limit));
        while left.is_some_and(|left| self.wakers.inbox().wait(left)) {
            self.receive_remote_wakes();
            if self.lanes.chooser().has_news {
                return true;
            }
            left = limit.checked_sub(started.elapsed());
        }
        false
    }

    /// Fails a run that has nothing left to do, unless its body has returned.
    pub fn fail_if_deadlocked(&mut self) {
        if self.phase == Phase::Body {
            self.fail_as(|view| view.deadlock());
        }
    }

    /// Begins the phase in which tasks are dropped. A `must_call` that is still owed fails the run.
    pub fn begin_teardown(&mut self) {
        if let Some(fault) = self.callbacks.never_called() {
            self.fail(fault);
        }
        self.phase = Phase::Teardown;
        self.heartbeat.resume(self.result.steps);
    }

    fn fail_as(&mut self, describe: impl FnOnce(RunView<'_>) -> Fault) {
        self.heartbeat.rest();
        let fault = describe(RunView {
            tasks: &self.tasks,
            lanes: &self.lanes,
            callbacks: &self.callbacks,
            tracer: self.tracer.as_deref(),
            unlisted_tasks: self.host.and_then(|host| host.describe_unlisted_tasks()),
            has_body_returned: self.phase != Phase::Body,
            kind: self.config.kind,
        });
        self.fail(fault);
    }
}
