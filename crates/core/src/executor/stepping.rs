//! The step that is under way.

use std::{mem, task::Waker};

use super::ids::TaskId;
use crate::model::LaneId;

#[derive(Clone, Copy, Default)]
enum Activity {
    /// The task is neither being woken nor polled, so its wake-up is an event like any other.
    #[default]
    Neither,
    /// The waker of the gate that has opened is being woken, and then those of the gates around it.
    Waking,
    /// The task is being polled, with the waker that holds this address.
    Polling { waker: usize },
}

#[derive(Default)]
pub struct Stepping {
    task: TaskId,
    lane: LaneId,
    activity: Activity,
    /// The task was woken during the activity, and that is not an event yet.
    is_woken: bool,
    to_wake: Vec<Waker>,
    /// The lane of the gate whose future is being polled.
    innermost_gate: Option<LaneId>,
}

impl Stepping {
    pub fn task(&self) -> TaskId {
        self.task
    }

    pub fn lane(&self) -> LaneId {
        self.lane
    }

    pub(super) fn begin(&mut self, task: TaskId, lane: LaneId) {
        (self.task, self.lane) = (task, lane);
    }

    pub(super) fn begin_waking(&mut self) {
        self.activity = Activity::Waking;
    }

    pub fn begin_polling(&mut self, waker: &Waker) {
        self.activity = Activity::Polling { waker: waker.data().addr() };
    }

    /// Ends the poll or the waking, and tells whether the task was woken meanwhile.
    pub fn end_activity(&mut self) -> bool {
        self.activity = Activity::Neither;
        mem::take(&mut self.is_woken)
    }

    pub fn is_own_waker(&self, waker: &Waker) -> bool {
        matches!(self.activity, Activity::Polling { waker: own } if own == waker.data().addr())
    }

    pub(super) fn is_waking(&self, task: TaskId) -> bool {
        matches!(self.activity, Activity::Waking) && self.task == task
    }

    /// Keeps a wake-up of the task that is stepping until the activity ends. False for any other.
    pub(super) fn absorbs_wake(&mut self, task: TaskId) -> bool {
        let absorbs = !matches!(self.activity, Activity::Neither) && self.task == task;
        self.is_woken |= absorbs;
        absorbs
    }

    /// Passes the wake-up on to a gate's waker. `None` stands for the task's own.
    pub(super) fn wake_next(&mut self, waker: Option<Waker>) {
        self.is_woken |= waker.is_none();
        self.to_wake.extend(waker);
    }

    pub fn next_to_wake(&mut self) -> Option<Waker> {
        self.to_wake.pop()
    }

    pub(super) fn innermost_gate(&self) -> Option<LaneId> {
        self.innermost_gate
    }

    pub(super) fn set_innermost_gate(&mut self, lane: Option<LaneId>) -> Option<LaneId> {
        mem::replace(&mut self.innermost_gate, lane)
    }
}
