//! Wakers. On the run's thread they act at once; from anywhere else they leave mail.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    task::{Wake, Waker},
    thread::{self, ThreadId},
};

use super::{Run, RunId, TaskId, with_run};
use crate::report::{ChoiceKind, LaneId};

const NO_LANE: u32 = u32::MAX;
/// In place of a lane: a newer waker has replaced this one.
const DEAD: u32 = u32::MAX - 1;

/// What a waker wakes. The fields are atomic only so that it can be used again with no allocation.
struct Target {
    run: AtomicU64,
    task: AtomicU32,
    lane: AtomicU32,
    inbox: Arc<Inbox>,
}

impl Wake for Target {
    #[inline]
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    #[inline]
    fn wake_by_ref(self: &Arc<Self>) {
        if with_run(|run| run.receive(self)) != Some(true) {
            self.inbox.post(self);
        }
    }
}

/// A waker, and the executor's handle on what it wakes.
pub(super) struct Signal {
    target: Arc<Target>,
    waker: Waker,
}

impl Signal {
    #[inline]
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// Whether anyone holds a clone of the waker.
    #[inline]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.target) > 2
    }
}

#[derive(Default)]
struct Mail {
    woken: Vec<Arc<Target>>,
    is_foreign: bool,
    /// Wakes the tokio runtime, which may be parked.
    listener: Option<Waker>,
}

struct Inbox {
    thread: ThreadId,
    /// The run that takes mail, or 0.
    run: AtomicU64,
    has_mail: AtomicBool,
    mail: Mutex<Mail>,
    arrived: Condvar,
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn post(&self, target: &Arc<Target>) {
        if target.run.load(Relaxed) != self.run.load(Relaxed) {
            return;
        }
        let mut mail = self.lock();
        mail.woken.push(Arc::clone(target));
        // A nested run puts this one aside, and its wake-ups arrive here too.
        mail.is_foreign |= thread::current().id() != self.thread;
        self.has_mail.store(true, Relaxed);
        self.arrived.notify_one();
        mail.listener.iter().for_each(Waker::wake_by_ref);
    }
}

pub(super) struct Signals {
    inbox: Arc<Inbox>,
    unused: Vec<Signal>,
}

impl Signals {
    pub fn new() -> Self {
        let inbox = Inbox {
            thread: thread::current().id(),
            run: AtomicU64::new(0),
            has_mail: AtomicBool::new(false),
            mail: Mutex::default(),
            arrived: Condvar::new(),
        };
        Self { inbox: Arc::new(inbox), unused: Vec::new() }
    }

    #[inline]
    pub fn start(&self, run: RunId) {
        self.inbox.run.store(run.0, Relaxed);
    }

    #[inline]
    pub fn stop(&self) {
        self.inbox.run.store(0, Relaxed);
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.inbox.has_mail.load(Relaxed)
    }

    #[cfg(feature = "tokio")]
    pub fn set_listener(&self, listener: Option<Waker>) {
        self.inbox.lock().listener = listener;
    }

    /// A lane's waker that outlives its gate wakes the task, as it would have with no wrapper.
    #[inline]
    pub fn recycle(&mut self, signal: Signal) {
        if signal.is_shared() {
            signal.target.lane.store(NO_LANE, Relaxed);
        } else {
            self.unused.push(signal);
        }
    }

    #[inline]
    fn issue(&mut self, run: RunId, task: TaskId, lane: Option<LaneId>) -> Signal {
        let signal = self.unused.pop().unwrap_or_else(|| {
            let inbox = Arc::clone(&self.inbox);
            let target = Arc::new(Target { run: 0.into(), task: 0.into(), lane: 0.into(), inbox });
            Signal { waker: Waker::from(Arc::clone(&target)), target }
        });
        signal.target.run.store(run.0, Relaxed);
        signal.target.task.store(task.0, Relaxed);
        signal.target.lane.store(lane.map_or(NO_LANE, |lane| lane.0), Relaxed);
        signal
    }
}

impl Run {
    /// The waker for a poll of `task`, or of the future behind the gate in `lane`.
    #[inline]
    pub(super) fn signal_for_poll(
        &mut self,
        old: Option<Signal>,
        task: TaskId,
        lane: Option<LaneId>,
    ) -> Signal {
        match old {
            Some(old) if !(self.rules.strict_wakers && self.replaces(&old, task, lane)) => old,
            _ => self.signals.issue(self.id, task, lane),
        }
    }

    #[cold]
    fn replaces(&mut self, old: &Signal, task: TaskId, lane: Option<LaneId>) -> bool {
        let (lane, site) = match lane {
            Some(lane) => (lane, self.lane(lane).site),
            None => (self.task(task).lane, self.task(task).site),
        };
        let replaces = self.choose_in(lane, ChoiceKind::NewWaker, 2, site) == 1;
        if replaces {
            old.target.lane.store(DEAD, Relaxed);
        }
        replaces
    }

    /// False if the waker is another run's.
    #[inline]
    fn receive(&mut self, target: &Target) -> bool {
        if target.run.load(Relaxed) != self.id.0 {
            return false;
        }
        let task = TaskId(target.task.load(Relaxed));
        match target.lane.load(Relaxed) {
            NO_LANE => self.wake_task(task),
            DEAD => self.task(task).dead_waker_rang = true,
            lane => self.wake_lane(LaneId(lane)),
        }
        true
    }

    #[cold]
    pub(super) fn deliver_mail(&mut self) {
        let mut mail = self.signals.inbox.lock();
        self.signals.inbox.has_mail.store(false, Relaxed);
        let (woken, is_foreign) =
            (std::mem::take(&mut mail.woken), std::mem::take(&mut mail.is_foreign));
        drop(mail);
        for target in woken {
            let is_ours = self.receive(&target);
            self.notices().foreign_wake |= is_ours && is_foreign;
        }
    }

    /// Gives a real thread the time to wake a task, so that it is not taken for a deadlock.
    pub(super) fn wait_for_another_thread(&mut self) -> bool {
        let of_tasks = self.tasks.iter().map(|task| &task.signal);
        let mut signals = of_tasks.chain(self.lanes.iter().map(|lane| &lane.signal)).flatten();
        // A waker that is woken by value is posted before it is dropped, so look in this order.
        let could_be_woken = !self.patience.is_zero() && signals.any(Signal::is_shared);
        if could_be_woken {
            self.pulse.rest();
            let inbox = &self.signals.inbox;
            drop(
                inbox
                    .arrived
                    .wait_timeout_while(inbox.lock(), self.patience, |mail| mail.woken.is_empty()),
            );
            self.result.waited_in_vain = !self.signals.has_mail();
        }
        self.signals.has_mail()
    }
}
