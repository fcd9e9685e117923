//! The tasks of a run.

use std::ops::Index;

use futures::future::LocalBoxFuture;

use super::{
    ids::{TaskId, WakerId},
    join::Join,
};
use crate::model::{LaneId, Site};

pub(super) type TaskFuture = LocalBoxFuture<'static, ()>;

/// What a task is, which decides who keeps and polls its future.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    /// The test's body.
    Body,
    /// A future that was given to the library's `spawn`.
    Spawned,
    /// A deferred callback.
    Callback,
    /// A task that the host polls when the run says so.
    Hosted,
    /// A task that the host polls in its own order, and whose end the host may not report.
    Unshuffled {
        /// Whether the host does tell the run when the task ends.
        is_tracked: bool,
    },
    /// Stands for a queue of the host's own work.
    HostQueue,
    /// A thread or a blocking job, under the engine.
    Thread,
    /// Stands for a connection to a server in another process. Each of its steps sends one request.
    Connection,
}

impl TaskKind {
    /// Whether the host, and not the strategy, decides when the task is polled.
    pub fn is_unshuffled(self) -> bool {
        matches!(self, Self::Unshuffled { .. })
    }
}

/// Whether a task stands still in the middle of its code, as one can under the engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standstill {
    No,
    Suspended,
    /// It has been woken meanwhile, which takes effect when it goes on.
    SuspendedAndWoken,
}

/// One task of a run. Anyone may read a task, and only [`Tasks`] changes it.
pub struct Task {
    pub kind: TaskKind,
    /// Where it was spawned.
    pub site: Site,
    /// The lane in which it is ready to be polled.
    pub queued: Option<LaneId>,
    pub born: u64,
    pub last_poll: u64,
    pub is_done: bool,
    pub is_aborted: bool,
    /// A waker that a newer one had replaced was woken since the last poll.
    pub missed_a_wake: bool,
    pub(super) standstill: Standstill,
    pub(super) waker: WakerId,
    /// The task's future. It is `None` during a poll, and for the kinds whose future is kept
    /// elsewhere.
    future: Option<TaskFuture>,
    join: Join,
}

impl Task {
    fn note_poll(&mut self, step: u64) -> bool {
        self.missed_a_wake = false;
        std::mem::replace(&mut self.last_poll, step) > 0
    }
}

#[derive(Default)]
pub struct Tasks(Vec<Task>);

impl Index<TaskId> for Tasks {
    type Output = Task;

    fn index(&self, id: TaskId) -> &Task {
        &self.0[id.index()]
    }
}

impl Tasks {
    pub(super) fn next_id(&self) -> TaskId {
        TaskId(self.0.len() as u32)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, kind: TaskKind, site: Site, waker: WakerId, born: u64) {
        // `push` would build the task on the stack and copy it, which stalls the processor.
        self.0.extend(std::iter::once_with(|| Task {
            kind,
            site,
            queued: None,
            born,
            last_poll: 0,
            is_done: false,
            is_aborted: false,
            missed_a_wake: false,
            standstill: Standstill::No,
            waker,
            future: None,
            join: Join::Detached,
        }));
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// The tasks that have not finished.
    pub(super) fn live(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        (0..).map(TaskId).zip(&self.0).filter(|(_, task)| !task.is_done)
    }

    /// Whether there is no future and no result left to drop.
    #[inline]
    pub(super) fn are_spent(&self) -> bool {
        self.0.iter().all(|task| task.is_done && matches!(task.join, Join::Detached))
    }

    #[inline]
    pub fn join(&mut self, id: TaskId) -> &mut Join {
        &mut self.0[id.index()].join
    }

    pub(super) fn queue(&mut self, id: TaskId, lane: LaneId) {
        self.0[id.index()].queued = Some(lane);
    }

    pub(super) fn dequeue(&mut self, id: TaskId) -> Option<LaneId> {
        self.0[id.index()].queued.take()
    }

    /// Takes the task's future for a poll. The caller frees the lane that the task was queued in.
    #[inline]
    pub(super) fn begin_poll(&mut self, id: TaskId, step: u64) -> Option<TaskFuture> {
        let task = &mut self.0[id.index()];
        task.queued = None;
        task.note_poll(step);
        task.future.take()
    }

    /// Notes a poll of the task, and tells whether it has been polled before.
    pub fn note_poll(&mut self, id: TaskId, step: u64) -> bool {
        self.0[id.index()].note_poll(step)
    }

    pub(super) fn take_future(&mut self, id: TaskId) -> Option<TaskFuture> {
        self.0[id.index()].future.take()
    }

    /// Gives a task its future back. The slot is empty, so forgetting its old value only saves the
    /// code for a drop.
    #[inline]
    pub(super) fn put_future(&mut self, id: TaskId, future: Option<TaskFuture>) {
        std::mem::forget(std::mem::replace(&mut self.0[id.index()].future, future));
    }

    pub(super) fn replace_waker(&mut self, id: TaskId, waker: WakerId) {
        self.0[id.index()].waker = waker;
    }

    /// Gives the standstill that this one replaces.
    pub(super) fn set_standstill(&mut self, id: TaskId, standstill: Standstill) -> Standstill {
        std::mem::replace(&mut self.0[id.index()].standstill, standstill)
    }

    pub(super) fn note_missed_wake(&mut self, id: TaskId) {
        self.0[id.index()].missed_a_wake = true;
    }

    pub(super) fn abort(&mut self, id: TaskId) {
        self.0[id.index()].is_aborted = true;
    }

    /// Marks the task as done. Gives false if it had finished already.
    #[inline]
    pub(super) fn finish(&mut self, id: TaskId) -> bool {
        !std::mem::replace(&mut self.0[id.index()].is_done, true)
    }
}
