//! Lets the runtime run one task at a time.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
};

use futures::task::AtomicWaker;
use tokio::{runtime::Runtime, task};

use crate::executor::run::current;

/// Stable tokio cannot say whether its queue is empty. So a task of ours joins the back of the
/// queue, and if it is the next to run, it was alone there.
struct Sentinel {
    waker: AtomicWaker,
    is_queued: AtomicBool,
}

pub(super) struct Turns<'a> {
    runtime: &'a Runtime,
    sentinel: Arc<Sentinel>,
    pub sentinel_id: task::Id,
}

impl<'a> Turns<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        let sentinel = Arc::new(Sentinel { waker: AtomicWaker::new(), is_queued: true.into() });
        let shared = Arc::clone(&sentinel);
        let spawned = runtime.spawn(poll_fn(move |cx| {
            shared.waker.register(cx.waker());
            shared.is_queued.store(false, Relaxed);
            Poll::<()>::Pending
        }));
        let turns = Self { runtime, sentinel, sentinel_id: spawned.id() };
        turns.run_one();
        turns
    }

    /// Runs the task at the head of tokio's queue, and then fires the timers that are due. False if
    /// there was no task.
    pub fn run_one(&self) -> bool {
        let Sentinel { waker, is_queued } = &*self.sentinel;
        let (mut is_first_poll, mut is_at_the_back) = (true, false);
        // The runtime runs one task between two polls of this.
        self.in_runtime(poll_fn(|cx| {
            let was_queued = is_queued.load(Relaxed);
            if !std::mem::take(&mut is_first_poll) && (was_queued || is_at_the_back) {
                return Poll::Ready(was_queued);
            }
            if !was_queued {
                is_at_the_back = true;
                is_queued.store(true, Relaxed);
                waker.wake();
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        }))
    }

    /// How many tasks were spawned or woken from outside a turn, and wait for one.
    pub fn injected(&self) -> usize {
        self.runtime.metrics().global_queue_depth()
    }

    /// False only if no task that was spawned or woken in a turn waits for one.
    pub fn may_have_local(&self) -> bool {
        #[cfg(tokio_unstable)]
        return self.runtime.metrics().worker_local_queue_depth(0)
            > self.sentinel.is_queued.load(Relaxed).into();
        #[cfg(not(tokio_unstable))]
        true
    }

    pub fn in_runtime<T>(&self, root: impl Future<Output = T>) -> T {
        let set_in_turn = |is_in_turn| {
            current(|run| run.tokio.iter_mut().for_each(|guests| guests.is_in_turn = is_in_turn));
        };
        set_in_turn(true);
        let output = self.runtime.block_on(root);
        set_in_turn(false);
        output
    }
}
