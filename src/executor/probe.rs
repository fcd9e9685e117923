//! Finds the line at which a task waits, even on another crate's channel or lock.
//!
//! Whatever a task waits on clones its waker, and a backtrace taken then is the chain of awaits.
//! That is slow, so it is done in one repeat of a failing run and nowhere else.

use std::{
    backtrace::Backtrace,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::{TaskId, user_frames::UserFrames};
use crate::report::{Map, Moment, Set, Site, Trace};

/// Awaits are found for this many steps at the start of a run.
const EARLY_STEPS: u64 = 1_000;
const MAX_CLONES_PER_POLL: usize = 32;

/// Where a waker was cloned. Each live clone holds a reference.
type Await = Arc<Backtrace>;

#[derive(Default)]
struct Log {
    /// The clones made in the task's last poll.
    cloned: Vec<Await>,
    /// The first clone to be woken since.
    rung: Option<Await>,
}

#[derive(Clone, Default)]
struct SharedLog(Arc<Mutex<Log>>);

impl SharedLog {
    fn lock(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Probe {
    late_steps: Set<u64>,
    /// For the tasks whose last poll was watched.
    logs: Map<TaskId, SharedLog>,
    resumed_at: Map<Moment, Await>,
    frames: UserFrames,
}

impl Probe {
    pub fn new(late_steps: &[u64], test: Site) -> Self {
        Self {
            late_steps: late_steps.iter().copied().collect(),
            logs: Map::default(),
            resumed_at: Map::default(),
            frames: UserFrames::new(test),
        }
    }

    pub fn begin_poll(&mut self, task: TaskId, step: u64) {
        self.logs.remove(&task);
        if step <= EARLY_STEPS || self.late_steps.contains(&step) {
            self.logs.insert(task, SharedLog::default());
        }
    }

    /// `inner` as it is, unless the task's present poll is watched.
    pub fn spy_on(&self, task: TaskId, inner: Waker) -> Waker {
        match self.logs.get(&task) {
            Some(log) => Spy { inner, log: log.clone(), cloned_at: None }.into_waker(),
            None => inner,
        }
    }

    pub fn note_wake(&mut self, task: TaskId, moment: Moment) {
        let rung = self.logs.get(&task).and_then(|log| log.lock().rung.take());
        self.resumed_at.extend(rung.map(|at| (moment, at)));
    }

    /// Gives each step that follows a plain wake-up the line of its await, if that is known.
    pub fn point_at_awaits(self, trace: &mut Trace) {
        for step in &mut trace.steps {
            let chain = self.resumed_at.get(&step.moment).map(|at| self.frames.of(at));
            if let Some(innermost) = chain.into_iter().flatten().next() {
                step.place = innermost;
            }
        }
    }

    pub fn describe_waits(&self, task: TaskId, last_poll: u64) -> Vec<String> {
        let Some(log) = self.logs.get(&task).filter(|_| last_poll > 0) else { return Vec::new() };
        let log = log.lock();
        if log.cloned.is_empty() {
            return vec!["its last poll gave its waker to nothing, so it was dropped".to_owned()];
        }
        let is_held = |at: &&Await| Arc::strong_count(at) > 1;
        let any_held = log.cloned.iter().any(|at| is_held(&at));
        let fate =
            if any_held { "its waker is held, and never rung" } else { "its waker was dropped" };
        let mut waits = Vec::new();
        for at in log.cloned.iter().filter(|at| is_held(at) == any_held) {
            let chain: Vec<_> =
                self.frames.of(at).iter().take(3).map(ToString::to_string).collect();
            let wait = match chain.is_empty() {
                true => fate.to_owned(),
                false => format!("waits at {}: {fate}", chain.join(", from ")),
            };
            if !waits.contains(&wait) {
                waits.push(wait);
            }
        }
        waits
    }
}

/// Each clone is a new allocation, so `will_wake` is false and every poll clones again.
struct Spy {
    inner: Waker,
    log: SharedLog,
    /// `None` for the waker that the poll was given.
    cloned_at: Option<Await>,
}

impl Spy {
    fn duplicate(&self) -> Self {
        let cloned_at = self.cloned_at.clone().or_else(|| {
            let mut log = self.log.lock();
            if log.cloned.len() < MAX_CLONES_PER_POLL {
                log.cloned.push(Arc::new(Backtrace::force_capture()));
            }
            log.cloned.last().cloned()
        });
        Self { inner: self.inner.clone(), log: self.log.clone(), cloned_at }
    }

    fn wake(&self) {
        let here =
            || self.cloned_at.clone().unwrap_or_else(|| Arc::new(Backtrace::force_capture()));
        self.log.lock().rung.get_or_insert_with(here);
        self.inner.wake_by_ref();
    }
}

/// `std::task::Wake` has no hook for a clone, so this needs a vtable of its own.
#[expect(unsafe_code)]
impl Spy {
    const VTABLE: &RawWakerVTable = &RawWakerVTable::new(
        // SAFETY: the pointer is a live `Box<Spy>` from `into_raw`, which this waker owns.
        |spy| unsafe { &*spy.cast::<Self>() }.duplicate().into_raw(),
        // SAFETY: as above, and waking by value gives the waker up.
        |spy| unsafe { Box::from_raw(spy.cast::<Self>().cast_mut()) }.wake(),
        // SAFETY: as for a clone.
        |spy| unsafe { &*spy.cast::<Self>() }.wake(),
        // SAFETY: as for a wake by value.
        |spy| drop(unsafe { Box::from_raw(spy.cast::<Self>().cast_mut()) }),
    );

    fn into_raw(self) -> RawWaker {
        RawWaker::new(Box::into_raw(Box::new(self)).cast(), Self::VTABLE)
    }

    fn into_waker(self) -> Waker {
        // SAFETY: the vtable keeps `RawWaker`'s contract, and a `Spy` is `Send` and `Sync`.
        unsafe { Waker::from_raw(self.into_raw()) }
    }
}
