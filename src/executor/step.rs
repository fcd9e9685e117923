//! The bookkeeping on each side of a step.

use std::task::Waker;

use futures::future::LocalBoxFuture;

use super::{Run, TaskId, TaskKind, lanes::LaneState, run::Phase, waker::Signal};
use crate::{
    report::{Action, ChoiceKind, LaneId, Step, mix},
    strategy::EventId,
};

/// The steps that ready tasks may take once the body has returned.
const DRAIN_STEPS: u64 = 10_000;

/// The step that is under way.
#[derive(Default)]
pub(super) struct Stepping {
    pub task: TaskId,
    /// The lane that last stepped, inline steps included.
    last_lane: LaneId,
    /// The address inside the waker that the task is being polled with.
    waker: usize,
    /// A wake-up of the task sets `is_woken`, and is not an event yet.
    pub absorbs_wakes: bool,
    pub is_woken: bool,
    pub has_spawned: bool,
    /// The waker of the gate that has opened is being woken, and then those in `to_ring`.
    pub is_ringing: bool,
    pub to_ring: Vec<Waker>,
}

impl Stepping {
    #[inline]
    pub fn lent(&self, waker: &Waker) -> bool {
        waker.data().addr() == self.waker
    }
}

/// What a poll needs, taken out of the run so that the task's code can reach the run.
pub(super) struct Polling {
    pub kind: TaskKind,
    pub is_aborted: bool,
    pub future: Option<LocalBoxFuture<'static, ()>>,
    signal: Signal,
    probed: Option<Waker>,
}

impl Polling {
    #[inline]
    pub fn waker(&self) -> &Waker {
        self.probed.as_ref().unwrap_or(self.signal.waker())
    }
}

pub(super) enum Work {
    /// Poll the task that is stepping.
    Poll,
    /// A gate has opened under a waker other than its task's, such as a `FuturesUnordered`'s.
    Ring(Waker),
    /// Let the clock creep.
    Creep,
    Idle,
    Over,
}

impl Run {
    /// Chooses the next step, and begins it.
    #[inline]
    pub(super) fn begin_step(&mut self) -> Work {
        if self.is_over() {
            return Work::Over;
        }
        if self.signals.has_mail() {
            self.deliver_mail();
        }
        if self.clock.is_due_to_creep(self.result.steps, self.rules.max_steps) {
            return Work::Creep;
        }
        let lanes = &self.lanes;
        let is_ready = |id: EventId| {
            let lane = &lanes[id.lane.index()];
            lane.state == LaneState::Ready && lane.ticket == id.ticket
        };
        let Some(id) = self.chooser.next(is_ready) else { return Work::Idle };

        self.result.steps += 1;
        self.enter_lane(id);
        self.note_step(id, false);
        let lane = &mut self.lanes[id.index()];
        lane.state = LaneState::Open;
        let origin = self.tasks[lane.owner.0 as usize].site;
        self.pulse.step(self.result.steps, lane.owner, origin, lane.site);
        let stepping = &mut self.stepping;
        (stepping.task, stepping.has_spawned, stepping.is_woken) = (lane.owner, false, false);
        let Some(waker) = lane.waker.take() else { return Work::Poll };
        (stepping.absorbs_wakes, stepping.is_ringing) = (true, true);
        Work::Ring(waker)
    }

    /// Whether the ringing woke the task that is stepping.
    pub(super) fn end_ringing(&mut self) -> bool {
        (self.stepping.absorbs_wakes, self.stepping.is_ringing) = (false, false);
        self.stepping.is_woken
    }

    /// `None` if the task has finished, and only a gate that it gave away was left in its lane.
    #[inline]
    pub(super) fn begin_poll(&mut self) -> Option<Polling> {
        let (id, steps) = (self.stepping.task, self.result.steps);
        self.unqueue_task(id);
        let task = self.task(id);
        if task.is_done {
            return None;
        }
        (task.last_poll, task.dead_waker_rang) = (steps, false);
        let (kind, is_aborted) = (task.kind, task.is_aborted);
        let (future, old) = (task.future.take(), task.signal.take());
        let signal = self.signal_for_poll(old, id, None);
        if let Some(probe) = &mut self.probe {
            probe.begin_poll(id, steps);
        }
        let probed = self.probed(&signal, id);
        let polling = Polling { kind, is_aborted, future, signal, probed };
        self.stepping.waker = polling.waker().data().addr();
        (self.stepping.absorbs_wakes, self.stepping.is_woken) = (true, false);
        Some(polling)
    }

    /// A task that `is_done` has had its future dropped already.
    #[inline]
    pub(super) fn end_poll(&mut self, polling: Polling, is_done: bool) {
        let id = self.stepping.task;
        (self.stepping.absorbs_wakes, self.stepping.waker) = (false, 0);
        let task = self.task(id);
        (task.future, task.signal) = (polling.future, Some(polling.signal));
        let (lane, site) = (task.lane, task.site);
        if is_done {
            self.finish_task(id);
            if polling.kind == TaskKind::Body {
                self.phase = Phase::Draining { since: self.result.steps };
            }
        } else if self.stepping.is_woken {
            self.queue_task(id, Action::Wake);
        } else if self.rules.strict_wakers
            && self.choose_in(lane, ChoiceKind::ExtraPoll, 2, site) == 1
        {
            self.queue_task(id, Action::ExtraPoll);
        }
    }

    /// Notes something that goes ahead within the present step, as a step of `id`.
    pub(super) fn note_inline_step(&mut self, id: LaneId) {
        self.note_step(id, true);
    }

    #[inline]
    fn note_step(&mut self, id: LaneId, is_inline: bool) {
        if self.chooser.is_recording() {
            self.record_step(id, is_inline);
        }
        let lane = self.lane(id);
        lane.moment.progress = lane.moment.progress.wrapping_add(1);
        // Tokio's turn may find nothing to run, so its host adds it to the order afterwards.
        if lane.action != Action::Tokio {
            self.add_to_order(id);
        }
    }

    #[inline]
    pub(super) fn add_to_order(&mut self, id: LaneId) {
        if std::mem::replace(&mut self.stepping.last_lane, id) != id {
            self.result.order = mix(self.result.order, self.lanes[id.index()].moment.lane.0);
        }
    }

    #[cold]
    fn record_step(&mut self, id: LaneId, is_inline: bool) {
        let lane = &self.lanes[id.index()];
        let is_wrapped = matches!(lane.action, Action::Request | Action::Reply);
        if let Some(probe) = self.probe.as_mut().filter(|_| lane.action == Action::Wake) {
            probe.note_wake(lane.owner, lane.moment);
        }
        self.chooser.step(id, lane.moment, || Step {
            lane: id,
            moment: lane.moment,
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
        let is_at_limit = steps >= self.rules.max_steps;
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
