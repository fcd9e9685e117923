//! Tokio's tasks, as the run knows them.

use std::{cell::RefCell, task::Waker, time::Duration};

use interleavings_core::{
    executor::{HostState, TaskId, current},
    model::{LaneKey, Map, counted},
};
use tokio::{runtime::Handle, task, time::Instant};

/// The ancestor of the lanes that stand for tokio's queues, and for the tasks that it spawned.
pub(super) const TOKIO: LaneKey = LaneKey(u64::MAX);

thread_local! {
    /// Tokio's hooks take no state, so their state is kept here. A harness inside a hosted run
    /// makes its runs on another thread.
    static TASKS: RefCell<Option<TokioTasks>> = const { RefCell::new(None) };
}

/// Lends tokio's tasks to `work`. Gives `None` unless tokio hosts this thread's run.
pub(super) fn with_tasks<T>(work: impl FnOnce(&mut TokioTasks) -> T) -> Option<T> {
    TASKS.with_borrow_mut(|tasks| tasks.as_mut().map(work))
}

pub(super) fn tasks<T>(work: impl FnOnce(&mut TokioTasks) -> T) -> T {
    with_tasks(work).expect("the run is hosted by tokio")
}

pub(super) struct TokioTasks {
    handle: Handle,
    start: Instant,
    ids: Map<task::Id, TaskId>,
    adopted: u64,
    /// Tokio's waker for each live task from `spawn_tokio` that it has polled.
    shuffled: Map<TaskId, Waker>,
    /// How many live tasks from `spawn_tokio` tokio has yet to poll.
    unpolled: usize,
    /// The task from `spawn_tokio` whose step this is, until tokio polls it.
    admitted: Option<TaskId>,
    is_in_round: bool,
}

impl TokioTasks {
    pub fn install(handle: Handle) {
        TASKS.set(Some(Self {
            handle,
            start: Instant::now(),
            ids: Map::default(),
            adopted: 0,
            shuffled: Map::default(),
            unpolled: 0,
            admitted: None,
            is_in_round: false,
        }));
        current(|run| run.host = Some(&Installed));
    }

    pub fn uninstall() {
        drop(TASKS.take());
    }

    /// The live tasks that are neither shuffled nor the sentinel.
    pub fn unshuffled(&self) -> usize {
        let ours = self.shuffled.len() + self.unpolled + 1;
        self.handle.metrics().num_alive_tasks().saturating_sub(ours)
    }

    /// How many tasks were spawned or woken from outside a round, and wait for one.
    pub fn injected(&self) -> usize {
        self.handle.metrics().global_queue_depth()
    }

    pub fn set_in_round(&mut self, is_in_round: bool) {
        self.is_in_round = is_in_round;
    }

    /// Our task for tokio's `id`, which `add` makes if there is none.
    pub fn adopt(&mut self, id: task::Id, add: impl FnOnce(LaneKey) -> TaskId) -> TaskId {
        *self.ids.entry(id).or_insert_with(|| {
            self.adopted += 1;
            add(TOKIO.child(0).child(self.adopted))
        })
    }

    #[cfg(tokio_unstable)]
    pub fn forget(&mut self, id: task::Id) -> Option<TaskId> {
        self.ids.remove(&id)
    }

    pub fn add_shuffled(&mut self) {
        self.unpolled += 1;
    }

    pub fn identify(&mut self, id: task::Id, task: TaskId) {
        self.ids.insert(id, task);
    }

    pub fn has_unpolled(&self) -> bool {
        self.unpolled > 0
    }

    /// Has tokio poll `task` and lets that poll through, or lets none through.
    pub fn admit(&mut self, task: Option<TaskId>) {
        self.admitted = task;
        task.and_then(|task| self.shuffled.get(&task)).map(Waker::wake_by_ref);
    }

    pub fn is_admitting(&self) -> bool {
        self.admitted.is_some()
    }

    /// Notes that tokio is polling a shuffled task, and tells whether that poll may go through.
    pub fn arrive(&mut self, task: TaskId, tokio_waker: &Waker) -> bool {
        self.shuffled.entry(task).or_insert_with(|| {
            self.unpolled -= 1;
            tokio_waker.clone()
        });
        self.admitted.take_if(|admitted| *admitted == task).is_some()
    }

    /// Forgets a shuffled task, and gives tokio's waker for it, which the caller drops.
    pub fn remove_shuffled(&mut self, task: TaskId) -> Option<Waker> {
        self.admitted.take_if(|admitted| *admitted == task);
        let waker = self.shuffled.remove(&task);
        self.unpolled -= usize::from(waker.is_none());
        waker
    }
}

/// This thread's [`TokioTasks`].
struct Installed;

impl HostState for Installed {
    fn now(&self) -> Duration {
        tasks(|tasks| tasks.start.elapsed())
    }

    /// Tokio rounds a timer up to a whole millisecond, so this rounds down to one.
    fn round_down(&self, latency: Duration) -> Duration {
        latency - Duration::from_nanos((latency.subsec_nanos() % 1_000_000).into())
    }

    fn caller(&self, adopt: &mut dyn FnMut(LaneKey) -> TaskId) -> Option<TaskId> {
        tasks(|tasks| Some(tasks.adopt(tasks.is_in_round.then(task::try_id)??, adopt)))
    }

    fn describe_unlisted_tasks(&self) -> Option<String> {
        let count = tasks(|tasks| tasks.unshuffled()) as u64;
        (count > 0 && !cfg!(tokio_unstable)).then(|| {
            format!(
                "{} from `tokio::spawn` had not finished. To see where each was spawned, use \
                 `spawn_tokio`, or build with RUSTFLAGS=\"--cfg tokio_unstable\"",
                counted(count, "task")
            )
        })
    }
}
