//! Tasks: spawning, waking and finishing them.

use futures::future::LocalBoxFuture;

use super::{Join, Run, lanes::LaneState, waker::WakerId};
use crate::model::{Action, LaneId, LaneKey, Site};

pub(super) type TaskFuture = LocalBoxFuture<'static, ()>;

/// A task's number within one run. The body is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TaskId(pub(super) u32);

impl TaskId {
    pub(super) const BODY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "tokio"), allow(dead_code))]
pub(crate) enum TaskKind {
    Body,
    Spawned,
    /// A deferred callback.
    Callback,
    /// From `spawn_tokio`: tokio polls it, when we say so.
    Shuffled,
    /// From `tokio::spawn`: tokio polls it when it likes.
    Unshuffled,
    /// Stands for tokio's queue of tasks.
    Runtime,
}

pub(super) struct Task {
    pub kind: TaskKind,
    /// Where it was spawned.
    pub site: Site,
    /// `None` while it is polled, and always for the kinds whose future is kept elsewhere.
    pub future: Option<TaskFuture>,
    pub waker: WakerId,
    pub join: Join,
    /// The lane that stepped last, which is the first to be claimed again.
    pub lane: LaneId,
    /// The head of the list of its other free lanes.
    pub spare: Option<LaneId>,
    /// The lane in which it is ready to be polled.
    pub queued: Option<LaneId>,
    pub born: u64,
    pub last_poll: u64,
    pub is_done: bool,
    pub is_aborted: bool,
    /// A waker that a newer one had replaced was woken since the last poll.
    pub dead_waker_rang: bool,
}

impl Run {
    #[inline]
    pub(super) fn task(&mut self, id: TaskId) -> &mut Task {
        &mut self.tasks[id.0 as usize]
    }

    /// The task whose code is running.
    #[inline]
    pub(super) fn caller(&mut self) -> TaskId {
        #[cfg(feature = "tokio")]
        if self.tokio.is_some()
            && let Some(guest) = self.calling_guest()
        {
            return guest;
        }
        self.stepping.task
    }

    /// Adds a task that is ready to start.
    #[inline]
    pub fn add_task(&mut self, kind: TaskKind, future: Option<TaskFuture>, site: Site) -> TaskId {
        let key = if kind == TaskKind::Body { LaneKey::default() } else { self.child_key() };
        let id = self.add_idle_task(kind, key, site);
        let task = self.task(id);
        (task.future, task.queued) = (future, Some(task.lane));
        let lane = task.lane;
        if kind == TaskKind::Callback {
            self.lane(lane).action = Action::Callback;
            self.callbacks.deferred += 1;
        }
        self.make_ready(lane);
        self.stepping.has_spawned = kind != TaskKind::Body;
        id
    }

    #[inline(always)]
    pub(super) fn add_idle_task(&mut self, kind: TaskKind, key: LaneKey, site: Site) -> TaskId {
        let id = TaskId(self.tasks.len() as u32);
        let lane = self.add_lane(id, key, site);
        let (waker, born) = (self.wakers.for_task(id), self.result.steps);
        // Unlike `push`, this builds it in place, and does not copy it from the stack.
        self.tasks.extend(std::iter::once_with(|| Task {
            kind,
            site,
            future: None,
            waker,
            lane,
            join: Join::Detached,
            spare: None,
            queued: None,
            born,
            last_poll: 0,
            is_done: false,
            is_aborted: false,
            dead_waker_rang: false,
        }));
        id
    }

    /// The key of the next task that the caller spawns.
    #[inline]
    pub(super) fn child_key(&mut self) -> LaneKey {
        let caller = self.caller();
        let lane = self.task(caller).lane;
        let parent = self.lane(lane);
        parent.tasks_spawned = parent.tasks_spawned.wrapping_add(1);
        parent.key.lane.child(parent.tasks_spawned.into())
    }

    #[inline]
    pub(super) fn wake_task(&mut self, id: TaskId) {
        if self.stepping.absorbs_wakes && self.stepping.task == id {
            self.stepping.is_woken = true;
        } else if self.task(id).kind != TaskKind::Unshuffled {
            self.queue_task(id, Action::Wake);
        }
    }

    #[inline]
    pub(super) fn queue_task(&mut self, id: TaskId, action: Action) {
        let task = self.task(id);
        if task.is_done || task.queued.is_some() {
            return;
        }
        let site = task.site;
        let lane = self.claim_lane(id);
        self.task(id).queued = Some(lane);
        let claimed = self.lane(lane);
        (claimed.action, claimed.site) = (action, site);
        self.make_ready(lane);
    }

    /// The task is dropped in place of its next poll.
    pub fn abort(&mut self, id: TaskId) {
        self.task(id).is_aborted = true;
        self.wake_task(id);
    }

    #[inline]
    pub(super) fn finish_task(&mut self, id: TaskId) {
        if let Some(lane) = self.task(id).queued.take() {
            self.free_lane(lane);
        }
        let task = self.task(id);
        let was_deferred =
            !std::mem::replace(&mut task.is_done, true) && task.kind == TaskKind::Callback;
        self.callbacks.deferred -= u64::from(was_deferred);
    }

    /// The tasks that have not finished.
    pub(super) fn live_tasks(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        let numbered = (0..).map(TaskId).zip(&self.tasks);
        numbered.filter(|(_, task)| !task.is_done && task.kind != TaskKind::Runtime)
    }

    /// The wrappers that wait for what they wrap, and the tasks that they are in.
    pub(super) fn waiting_wraps(&self) -> impl Iterator<Item = (TaskId, Site)> {
        let waiting = self.lanes.iter().filter(|lane| lane.state == LaneState::Waiting);
        waiting.map(|lane| (lane.owner, lane.site))
    }
}
