//! Lets the runtime do one thing at a time: run one task, or move its clock to the next timer.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Poll, Waker},
    time::Duration,
};

use futures::task::AtomicWaker;
use tokio::{runtime::Runtime, task, time::sleep};

use crate::executor::{Run, run::current, with_run};

/// With no timer this near, the run is stuck. Tokio puts a sleep "for ever" 30 years away.
const HORIZON: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// Stable tokio cannot say whether its queue is empty. So a task of ours goes to the back of the
/// queue before each turn, and when it runs twice in a row, it was alone there.
#[derive(Default)]
struct Sentinel {
    waker: AtomicWaker,
    has_run: AtomicBool,
}

pub(super) struct Turns<'a> {
    runtime: &'a Runtime,
    sentinel: Arc<Sentinel>,
    pub sentinel_id: task::Id,
}

/// The runtime is waiting for a timer.
pub(super) struct Idling {
    since: Duration,
    root: Waker,
    is_over: bool,
}

impl<'a> Turns<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        let sentinel = Arc::new(Sentinel::default());
        let shared = Arc::clone(&sentinel);
        let spawned = runtime.spawn(poll_fn(move |cx| {
            shared.waker.register(cx.waker());
            shared.has_run.store(true, Relaxed);
            Poll::<()>::Pending
        }));
        let turns = Self { runtime, sentinel, sentinel_id: spawned.id() };
        turns.run_one();
        turns
    }

    /// Runs the task at the head of tokio's queue, and fires the timers that are due. False if
    /// there was no task.
    pub fn run_one(&self) -> bool {
        let mut polls = 0;
        self.in_runtime(poll_fn(|cx| {
            polls += 1;
            if polls > 1 && !self.sentinel.has_run.swap(false, Relaxed) {
                return Poll::Ready(true);
            }
            if polls > 2 {
                return Poll::Ready(false);
            }
            self.sentinel.has_run.store(false, Relaxed);
            self.sentinel.waker.wake();
            cx.waker().wake_by_ref();
            Poll::Pending
        }))
    }

    /// Lets tokio move the clock towards the next timer, its own or ours. False if there is none.
    pub fn idle(&self) -> bool {
        current(|run| run.chooser.has_news = false);
        if self.run_one() {
            current(|run| run.guests().may_have_work = true);
            return true;
        }
        let (since, wait) = current(|run| {
            let (now, steps) = (run.now(), run.result.steps);
            let quiet_since = run.guests().quiet_since(steps, now);
            let horizon = quiet_since + HORIZON;
            let deadline = run.next_deadline().map_or(horizon, |deadline| deadline.min(horizon));
            (now, deadline.saturating_sub(now))
        });
        if wait.is_zero() {
            return false;
        }
        let mut alarm = pin!(sleep(wait));
        let mut is_first = true;
        self.in_runtime(poll_fn(|cx| {
            if std::mem::take(&mut is_first) {
                current(|run| run.begin_idling(since, cx.waker()));
            }
            let is_over =
                current(|run| run.guests().idling.as_ref().is_none_or(|idling| idling.is_over));
            if is_over { Poll::Ready(()) } else { alarm.as_mut().poll(cx) }
        }));
        current(Run::end_idling);
        true
    }

    fn in_runtime<T>(&self, root: impl Future<Output = T>) -> T {
        let set_in_turn = |is_in_turn| {
            current(|run| run.tokio.iter_mut().for_each(|guests| guests.is_in_turn = is_in_turn));
        };
        set_in_turn(true);
        let output = self.runtime.block_on(root);
        set_in_turn(false);
        output
    }
}

/// Called on each side of the runtime's park. It returns to us before it runs a task that a timer
/// has woken, and before it moves the clock past something of ours that is ready.
pub(super) fn end_idling_if_due() {
    let root = with_run(|run| {
        let has_news = run.has_news();
        let now = run.now();
        let idling = run.tokio.as_mut()?.idling.as_mut()?;
        idling.is_over |= has_news || now != idling.since;
        idling.is_over.then(|| idling.root.clone())
    });
    root.flatten().into_iter().for_each(Waker::wake);
}

impl Run {
    fn begin_idling(&mut self, since: Duration, root: &Waker) {
        self.wakers.inbox.set_listener(Some(root.clone()));
        let is_over = self.has_news();
        self.guests().idling = Some(Idling { since, root: root.clone(), is_over });
    }

    fn has_news(&self) -> bool {
        self.wakers.inbox.has_mail() || self.chooser.has_news
    }

    /// Counts as a step, so that a hang beside one of tokio's timers comes to the step limit.
    fn end_idling(&mut self) {
        self.wakers.inbox.set_listener(None);
        self.result.steps += 1;
        let guests = self.guests();
        (guests.idling, guests.may_have_work) = (None, true);
        guests.count_idle_step();
        self.jump_to(self.now());
    }
}
