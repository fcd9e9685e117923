//! Lets the runtime run one task at a time.

use std::{
    cell::OnceCell,
    future::poll_fn,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use interleavings_core::{
    executor::{Run, TaskId, TaskKind, current},
    model::Action,
    sync::lock,
};
use tokio::runtime::Runtime;

use super::tasks::{TOKIO, tasks};

/// Work that tokio does in its own order. Each is one lane to us.
#[derive(Clone, Copy)]
pub(super) enum Queue {
    Tasks,
    BlockingJobs,
}

pub(super) struct Rounds<'a> {
    pub runtime: &'a Runtime,
    /// Stable tokio cannot say whether its queue is empty. So a task of ours, the sentinel, joins
    /// the back of the queue, and if it is the next to run, it was alone there. This field keeps
    /// its waker meanwhile.
    sentinel: Arc<Mutex<Option<Waker>>>,
    /// The task that stands for each [`Queue`].
    queues: [OnceCell<TaskId>; 2],
}

impl<'a> Rounds<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        let sentinel = Arc::new(Mutex::new(None));
        let shared = Arc::clone(&sentinel);
        runtime.spawn(poll_fn(move |cx| {
            *lock(&shared) = Some(cx.waker().clone());
            Poll::<()>::Pending
        }));
        let rounds = Self { runtime, sentinel, queues: Default::default() };
        rounds.run_one();
        rounds
    }

    /// Runs the task at the head of tokio's queue, and then fires the timers that are due. False if
    /// there was no task.
    pub fn run_one(&self) -> bool {
        current(|run| run.heartbeat.beat());
        let (mut is_first_poll, mut is_at_the_back) = (true, false);
        // The runtime runs one task between two polls of this future.
        self.in_runtime(poll_fn(|cx| {
            let mut sentinel = lock(&self.sentinel);
            let was_queued = sentinel.is_none();
            if !std::mem::take(&mut is_first_poll) && (was_queued || is_at_the_back) {
                return Poll::Ready(was_queued);
            }
            if let Some(waker) = sentinel.take() {
                is_at_the_back = true;
                waker.wake();
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        }))
    }

    /// Whether a task may be waiting for a round, having been spawned or woken in one or by a
    /// socket.
    pub fn may_have_local(&self) -> bool {
        #[cfg(tokio_unstable)]
        return super::sockets::are_open()
            || self.runtime.metrics().worker_local_queue_depth(0)
                > lock(&self.sentinel).is_none().into();
        #[cfg(not(tokio_unstable))]
        true
    }

    pub fn in_runtime<T>(&self, root: impl Future<Output = T>) -> T {
        tasks(|tasks| tasks.set_in_round(true));
        let output = self.runtime.block_on(root);
        tasks(|tasks| tasks.set_in_round(false));
        output
    }

    /// Makes a round of `queue` an event.
    pub fn queue(&self, queue: Queue) {
        current(|run| {
            let task = self.task_of(queue, run);
            run.queue_task(task, Action::Tokio);
        });
    }

    pub fn stands_for(&self, task: TaskId, queue: Queue) -> bool {
        self.queues[queue as usize].get() == Some(&task)
    }

    /// Records a round that was taken without a choice.
    pub fn note_lone_round(&self, run: &mut Run) {
        let task = self.task_of(Queue::Tasks, run);
        let lane = run.lanes.last_of(task);
        run.lanes.describe(lane, Action::Tokio, run.config.site);
        run.note_step(lane, true);
        run.lanes.add_to_order(lane);
    }

    fn task_of(&self, queue: Queue, run: &mut Run) -> TaskId {
        let (key, site) = (TOKIO.child(1 + queue as u64), run.config.site);
        *self.queues[queue as usize]
            .get_or_init(|| run.add_idle_task(TaskKind::HostQueue, key, site))
    }
}
