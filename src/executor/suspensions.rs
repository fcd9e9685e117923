//! The tasks that cannot be polled while some polls are suspended.

use super::{
    ids::TaskId,
    lanes::{LaneState, Lanes},
    tasks::{TaskKind, Tasks},
};
use crate::model::{Action, LaneId};

#[derive(Default)]
pub(crate) struct Suspensions {
    suspended: Vec<TaskId>,
    /// The kinds of task whose thread is taken by a suspended poll.
    must_wait: Option<fn(TaskKind) -> bool>,
    parked: Vec<LaneId>,
}

impl Suspensions {
    pub(super) fn is_empty(&self) -> bool {
        self.suspended.is_empty()
    }

    pub(super) fn add(&mut self, task: TaskId) {
        self.suspended.push(task);
    }

    pub fn keep_waiting(&mut self, kinds: fn(TaskKind) -> bool) {
        self.must_wait = Some(kinds);
    }

    /// Every lane that was parked is ready again. Those that must still wait are parked anew.
    pub(super) fn remove(&mut self, task: TaskId, lanes: &mut Lanes) {
        self.suspended.retain(|&other| other != task);
        for lane in self.parked.drain(..) {
            if lanes[lane].state == LaneState::Parked {
                lanes.make_ready(lane);
            }
        }
    }

    /// The first lane from `chosen` on whose step can be taken. The others are parked.
    #[cold]
    pub(super) fn first_free(
        &mut self,
        mut chosen: LaneId,
        lanes: &mut Lanes,
        tasks: &Tasks,
    ) -> Option<LaneId> {
        loop {
            let lane = &lanes[chosen];
            let has_no_thread = self.must_wait.is_some_and(|waits| waits(tasks[lane.owner].kind));
            if lane.action == Action::Resume
                || !(has_no_thread || self.suspended.contains(&lane.owner))
            {
                return Some(chosen);
            }
            lanes.park(chosen);
            self.parked.push(chosen);
            chosen = lanes.choose_next()?;
        }
    }
}
