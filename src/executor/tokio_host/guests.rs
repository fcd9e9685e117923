//! Tokio's tasks, as the run knows them.

use std::{task::Waker, time::Duration};

use tokio::{runtime::Handle, task, time::Instant};

use super::idle::Idling;
use crate::{
    executor::{Run, TaskId, TaskKind, lanes::LaneState},
    model::{Action, LaneKey, Map, Site, counted},
};

/// The ancestor of the lanes that stand for tokio's queues, and for the tasks that it spawned.
const TOKIO: LaneKey = LaneKey(u64::MAX);

/// Work that tokio does in its own order. Each is one lane to us.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Queue {
    Tasks,
    BlockingJobs,
}

pub(in crate::executor) struct Guests {
    handle: Handle,
    start: Instant,
    #[cfg_attr(not(tokio_unstable), expect(dead_code))]
    pub(super) sentinel: task::Id,
    pub(super) ids: Map<task::Id, TaskId>,
    adopted: u64,
    queues: Map<Queue, TaskId>,
    /// Tokio's waker for each live task from `spawn_tokio` that it has polled.
    pub(super) shuffled: Map<TaskId, Waker>,
    /// How many live tasks from `spawn_tokio` it has yet to poll.
    pub(super) newcomers: usize,
    /// The shuffled task whose step this is may be polled.
    pub(super) is_admitting: bool,
    pub(super) is_in_turn: bool,
    pub(super) idling: Option<Idling>,
    /// How often the clock has jumped to a timer.
    pub(super) ticks: u64,
}

impl Guests {
    pub(super) fn new(handle: Handle, sentinel: task::Id) -> Self {
        Self {
            handle,
            start: Instant::now(),
            sentinel,
            ids: Map::default(),
            adopted: 0,
            queues: Map::default(),
            shuffled: Map::default(),
            newcomers: 0,
            is_admitting: false,
            is_in_turn: false,
            idling: None,
            ticks: 0,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// The live tasks that are neither shuffled nor the sentinel.
    pub(super) fn unshuffled(&self) -> usize {
        let ours = self.shuffled.len() + self.newcomers + 1;
        self.handle.metrics().num_alive_tasks().saturating_sub(ours)
    }

    pub(super) fn has_newcomers(&self) -> bool {
        self.newcomers > 0
    }

    pub(super) fn has_injected(&self) -> bool {
        self.handle.metrics().global_queue_depth() > 0
    }
}

impl Run {
    pub(super) fn guests(&mut self) -> &mut Guests {
        self.tokio.as_mut().expect("the run is hosted by tokio")
    }

    /// The tokio task whose code is running, if one is.
    pub(in crate::executor) fn calling_guest(&mut self) -> Option<TaskId> {
        let id = self.guests().is_in_turn.then(task::try_id)??;
        Some(self.adopt(id, self.config.site))
    }

    pub(super) fn adopt(&mut self, id: task::Id, site: Site) -> TaskId {
        let guests = self.guests();
        if let Some(&known) = guests.ids.get(&id) {
            return known;
        }
        guests.adopted += 1;
        let key = TOKIO.child(0).child(guests.adopted);
        let adopted = self.add_idle_task(TaskKind::Unshuffled, key, site);
        self.guests().ids.insert(id, adopted);
        adopted
    }

    fn task_of(&mut self, queue: Queue) -> TaskId {
        if let Some(&known) = self.guests().queues.get(&queue) {
            return known;
        }
        let key = TOKIO.child(1 + queue as u64);
        let task = self.add_idle_task(TaskKind::Runtime, key, self.config.site);
        self.guests().queues.insert(queue, task);
        task
    }

    pub(super) fn queue_turn(&mut self, queue: Queue) {
        let task = self.task_of(queue);
        self.queue_task(task, Action::Tokio);
    }

    pub(super) fn stepping_queue(&mut self) -> Option<Queue> {
        let task = self.stepping.task;
        self.guests().queues.iter().find(|(_, id)| **id == task).map(|(&queue, _)| queue)
    }

    /// With the hooks, the poll was already a step in its task's own lane.
    pub(super) fn add_turn_to_order(&mut self) {
        if !cfg!(tokio_unstable) {
            self.add_to_order(self.stepping.lane);
        }
    }

    /// Records a turn that was taken without a choice.
    pub(super) fn note_lone_turn(&mut self) {
        if !cfg!(tokio_unstable) {
            let task = self.task_of(Queue::Tasks);
            let lane = self.task(task).lane;
            self.lane(lane).action = Action::Tokio;
            self.note_inline_step(lane);
            self.add_to_order(lane);
        }
    }

    /// Whether any task from `tokio::spawn` is alive. Without the hooks, the report says so.
    pub(super) fn notice_unshuffled(&mut self) -> bool {
        let is_alive = self.guests().unshuffled() > 0;
        self.notices().unshuffled_tasks |= is_alive && !cfg!(tokio_unstable);
        is_alive
    }

    pub(super) fn awaits_unshuffled_poll(&mut self) -> bool {
        let lane = self.lane(self.stepping.lane);
        let (owner, state) = (lane.owner, lane.state);
        state == LaneState::Open && self.task(owner).kind == TaskKind::Unshuffled
    }

    /// Whether tokio's clock had moved.
    pub(super) fn follow_tokio_clock(&mut self) -> bool {
        let now = self.now();
        let has_moved = now != self.clock.now();
        if has_moved {
            self.set_time(now);
            if self.now() != now {
                self.fail_with_running_clock();
            }
        }
        has_moved
    }

    /// Without the hooks, a hang's report cannot list them.
    pub(in crate::executor) fn describe_unknown_guests(&self) -> Option<String> {
        let count = self.tokio.as_ref()?.unshuffled() as u64;
        (count > 0 && !cfg!(tokio_unstable)).then(|| {
            format!(
                "{} from `tokio::spawn` had not finished. To see where each was spawned, use \
                 `spawn_tokio`, or build with RUSTFLAGS=\"--cfg tokio_unstable\"",
                counted(count, "task")
            )
        })
    }
}
