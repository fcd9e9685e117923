//! The bookkeeping on each side of a step.

use std::{mem::ManuallyDrop, task::Waker};

use super::{
    Run, TaskId, TaskKind,
    lanes::{Lane, LaneState},
    run::Phase,
    tasks::TaskFuture,
    waker::Token,
};
use crate::model::{Action, ChoiceKind, LaneId, Step, mix};

/// The steps that ready tasks may take once the body has returned.
const DRAIN_STEPS: u64 = 10_000;

/// The step that is under way.
#[derive(Default)]
pub(super) struct Stepping {
    pub task: TaskId,
    pub lane: LaneId,
    /// The step at which to look at limits, failure and the clock again.
    pub next_check: u64,
    /// The lane that last stepped, inline steps included.
    last_lane: LaneId,
    /// A hash of the sequence of lanes that have stepped.
    pub order: u64,
    /// The address inside the waker that the task is being polled with.
    waker: usize,
    /// A wake-up of the task sets `is_woken`, and is not an event yet.
    pub absorbs_wakes: bool,
    pub is_woken: bool,
    pub has_spawned: bool,
    /// The lane of the gate whose future is being polled.
    pub innermost_gate: Option<LaneId>,
    /// The waker of the gate that has opened is being woken, and then those in `to_ring`.
    pub is_ringing: bool,
    pub to_ring: Vec<Waker>,
}

impl Stepping {
    #[inline]
    pub fn lent(&self, waker: &Waker) -> bool {
        waker.data().addr() == self.waker
    }

    /// The task is about to be polled, with the waker that holds `address`.
    #[inline]
    fn lend(&mut self, address: usize) {
        (self.waker, self.absorbs_wakes, self.is_woken) = (address, true, false);
    }

    #[inline]
    fn count(&mut self, id: LaneId, lane: &mut Lane) {
        lane.key.progress = lane.key.progress.wrapping_add(1);
        // Tokio's turn may find nothing to run, so its host adds it to the order afterwards.
        if lane.action != Action::Tokio {
            self.add_to_order(id, lane);
        }
    }

    #[inline]
    fn add_to_order(&mut self, id: LaneId, lane: &Lane) {
        if std::mem::replace(&mut self.last_lane, id) != id {
            // A lane's progress tells how long its earlier stretches were.
            self.order = mix(self.order, lane.key.lane.0 ^ u64::from(lane.key.progress));
        }
    }
}

/// What a poll needs, taken out of the run so that the task's code can reach the run.
pub(super) struct Polling {
    /// `None` for the kinds of task whose future is kept elsewhere.
    pub future: Option<TaskFuture>,
    pub token: Token,
}

pub(super) struct CarefulPolling {
    pub future: Option<TaskFuture>,
    /// `None` if the task was aborted.
    pub waker: Option<Waker>,
}

pub(super) enum Work {
    /// A shortcut for [`Self::PollWithCare`], which serves nearly every step of an ordinary run.
    Poll(Polling),
    /// Poll the task that is stepping.
    PollWithCare,
    /// A gate has opened under a waker other than its task's, such as a `FuturesUnordered`'s.
    Ring,
    /// Let the clock creep.
    Creep,
    Idle,
    Over,
}

impl Run {
    /// Chooses the next step, and begins it.
    #[inline(always)]
    pub(super) fn begin_step(&mut self) -> Work {
        if (self.result.steps >= self.stepping.next_check || self.wakers.inbox.has_mail())
            && let Some(work) = self.check()
        {
            return work;
        }
        let lanes = &self.lanes;
        let is_ready = |id: LaneId| lanes[id.index()].state == LaneState::Ready;
        let Some(id) = self.chooser.next(is_ready) else { return Work::Idle };

        self.result.steps += 1;
        if self.chooser.is_recording() {
            self.record_step(id, false);
        }
        let lane = &mut self.lanes[id.index()];
        self.stepping.count(id, lane);
        lane.state = LaneState::Open;
        let (owner, has_waker) = (lane.owner, lane.waker.is_some());
        self.heartbeat.step(self.result.steps, lane.origin, lane.site);
        let stepping = &mut self.stepping;
        (stepping.task, stepping.lane, stepping.has_spawned) = (owner, id, false);

        let task = &mut self.tasks[owner.0 as usize];
        let is_simple = !(has_waker || task.is_done || task.is_aborted) && self.is_ordinary;
        if is_simple && task.lane == id && task.queued.is_none_or(|queued| queued == id) {
            if task.queued.take().is_some() {
                lane.state = LaneState::Free;
            }
            task.last_poll = self.result.steps;
            let token = self.wakers.token(task.waker);
            stepping.lend(token.0);
            return Work::Poll(Polling { future: task.future.take(), token });
        }
        if task.lane != id {
            self.switch_lane(owner, id);
        }
        if has_waker { Work::Ring } else { Work::PollWithCare }
    }

    /// Does all that is rarely needed between steps.
    #[inline(never)]
    fn check(&mut self) -> Option<Work> {
        if self.is_over() {
            return Some(Work::Over);
        }
        if self.wakers.inbox.has_mail() {
            self.deliver_mail();
        }
        let (steps, max_steps) = (self.result.steps, self.config.max_steps);
        let creep_at = self.clock.creep_at(max_steps);
        if steps >= creep_at {
            self.clock.note_creep();
            return Some(Work::Creep);
        }
        let next_check = creep_at.min(max_steps).min(steps + self.prefetch());
        self.stepping.next_check = match self.phase {
            Phase::Draining { since } => next_check.min(since + DRAIN_STEPS),
            Phase::Body | Phase::Teardown => next_check,
        };
        None
    }

    /// Gives the first waker to ring.
    pub(super) fn begin_ringing(&mut self) -> Option<Waker> {
        let stepping = &mut self.stepping;
        (stepping.absorbs_wakes, stepping.is_ringing, stepping.is_woken) = (true, true, false);
        self.lanes[stepping.lane.index()].waker.take()
    }

    /// Whether the ringing woke the task that is stepping.
    pub(super) fn end_ringing(&mut self) -> bool {
        (self.stepping.absorbs_wakes, self.stepping.is_ringing) = (false, false);
        self.stepping.is_woken
    }

    /// `None` if the task has finished, and only a gate that it gave away was left in its lane.
    pub(super) fn begin_poll_with_care(&mut self) -> Option<CarefulPolling> {
        let (id, steps) = (self.stepping.task, self.result.steps);
        let task = self.task(id);
        if task.is_done {
            return None;
        }
        let has_been_polled = std::mem::replace(&mut task.last_poll, steps) > 0;
        task.dead_waker_rang = false;
        let (future, mut waker, is_aborted) = (task.future.take(), task.waker, task.is_aborted);
        if let Some(lane) = task.queued.take() {
            self.free_lane(lane);
        }
        if has_been_polled && self.is_strict_with(id) {
            waker = self.maybe_replace_waker(waker, self.stepping.lane);
            self.task(id).waker = waker;
        }
        let mut waker = ManuallyDrop::into_inner(self.wakers.token(waker).waker());
        if let Some(probe) = &mut self.probe {
            probe.begin_poll(id, steps);
            waker = probe.spy_on(id, waker);
        }
        self.stepping.lend(waker.data().addr());
        Some(CarefulPolling { future, waker: (!is_aborted).then_some(waker) })
    }

    #[inline(always)]
    pub(super) fn end_pending_poll(&mut self, future: Option<TaskFuture>) {
        let id = self.stepping.task;
        (self.stepping.absorbs_wakes, self.stepping.waker) = (false, 0);
        // It was taken for the poll, and a check for something to drop is not free.
        std::mem::forget(std::mem::replace(&mut self.task(id).future, future));
        if self.stepping.is_woken {
            self.queue_task(id, Action::Wake);
        } else if self.is_strict_with(id) {
            self.maybe_poll_again(id);
        }
    }

    #[inline]
    pub(super) fn end_last_poll(&mut self) {
        (self.stepping.absorbs_wakes, self.stepping.waker) = (false, 0);
        self.finish_task(self.stepping.task);
    }

    /// Tokio's queue is no future, so it has no contract to keep.
    #[inline]
    fn is_strict_with(&mut self, id: TaskId) -> bool {
        self.config.strict_wakers && self.task(id).kind != TaskKind::Runtime
    }

    #[inline(never)]
    fn maybe_poll_again(&mut self, id: TaskId) {
        let (lane, site) = (self.task(id).lane, self.task(id).site);
        if self.choose_in(lane, ChoiceKind::ExtraPoll, 2, site) == 1 {
            self.queue_task(id, Action::ExtraPoll);
        }
    }

    pub(super) fn begin_draining(&mut self) {
        self.phase = Phase::Draining { since: self.result.steps };
        self.stepping.next_check = 0;
    }

    /// Notes something that goes ahead within the present step, as a step of `id`.
    pub(super) fn note_inline_step(&mut self, id: LaneId) {
        if self.chooser.is_recording() {
            self.record_step(id, true);
        }
        self.stepping.count(id, &mut self.lanes[id.index()]);
    }

    #[cfg(feature = "tokio")]
    pub(super) fn add_to_order(&mut self, id: LaneId) {
        self.stepping.add_to_order(id, &self.lanes[id.index()]);
    }

    #[cold]
    fn record_step(&mut self, id: LaneId, is_inline: bool) {
        let lane = &self.lanes[id.index()];
        let is_wrapped = matches!(lane.action, Action::Request | Action::Reply);
        if let Some(probe) = self.probe.as_mut().filter(|_| lane.action == Action::Wake) {
            probe.note_wake(lane.owner, lane.key);
        }
        self.chooser.step(id, lane.key, || Step {
            lane: id,
            key: lane.key,
            action: lane.action,
            place: lane.site.into(),
            label: self.labels.get(&id).filter(|_| is_wrapped).cloned(),
            time: self.clock.now(),
            is_inline,
        });
    }

    #[inline]
    fn is_over(&mut self) -> bool {
        let steps = self.result.steps;
        let is_at_limit = steps >= self.config.max_steps;
        if let Phase::Draining { since } = self.phase
            && (is_at_limit || steps - since >= DRAIN_STEPS)
            && !self.callbacks.are_outstanding()
        {
            return true;
        }
        if is_at_limit && !self.has_failed() {
            self.fail_at_step_limit();
        }
        self.has_failed()
    }

    /// Lets one waiting `settle` return. The others wait for what that sets off.
    pub(super) fn release_a_settler(&mut self) -> bool {
        let Some(&first) = self.settlers.first() else { return false };
        let (count, site) = (self.settlers.len() as u64, self.lane(first).site);
        let chosen = self.choose_in(first, ChoiceKind::Settler, count, site);
        let lane = self.settlers.remove(chosen as usize);
        self.make_ready(lane);
        true
    }

    /// Whether the run should go on, and let time pass, when nothing is ready.
    #[inline]
    pub(super) fn has_reason_to_wait(&mut self) -> bool {
        self.phase == Phase::Body || self.callbacks.are_outstanding()
    }
}
