//! Finds the line at which a task waits, even on another crate's channel or lock.
//!
//! Whatever a task waits on clones its waker, and a backtrace taken then is the chain of awaits.
//! That is slow, so it is done for some polls of one repeat of a failing run, and nowhere else.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, Weak},
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::{
    ids::TaskId,
    neglect::{FutureNews, Futures},
    routes::Routes,
    waits::Wait,
};
use crate::model::{Action, Chain, LaneId, LaneKey, Map, Place, Set, Site, StepKey, Trace};
use crate::{source::UserFrames, sync::lock};

/// The most clones that are kept from one poll, and the most that are kept from earlier polls.
const MAX_CLONES: usize = 32;
/// How many awaits of a chain are named, from the innermost.
const MAX_CHAIN: usize = 3;

/// Where a waker was cloned. `None` in a poll that was not watched.
type Await = Option<Arc<Wait>>;

/// A clone of a waker. Further clones that are made from it count as the same one.
#[derive(Clone)]
struct WakerClone {
    at: Await,
    holders: Weak<Await>,
}

impl WakerClone {
    fn is_held(&self) -> bool {
        self.holders.strong_count() > 0
    }
}

#[derive(Default)]
struct Log {
    /// The clones made in the task's last poll, and those from before that were held when it began.
    latest: Vec<WakerClone>,
    earlier: Vec<WakerClone>,
    /// The first clone to be woken since the task's last poll.
    woken: Option<Await>,
}

impl Log {
    fn note_clone(&mut self, at: Await) -> Arc<Await> {
        if self.latest.len() == MAX_CLONES {
            // A poll that clones in a loop waits where it cloned last.
            let spent = self.latest.iter().position(|clone| !clone.is_held());
            self.latest.remove(spent.unwrap_or(0));
        }
        let at = Arc::new(at);
        self.latest.push(WakerClone { at: (*at).clone(), holders: Arc::downgrade(&at) });
        at
    }
}

type SharedLog = Arc<Mutex<Log>>;

/// Where a task gave its waker away, and what became of that.
pub(super) struct Waiting {
    /// The lines of the awaits, innermost first.
    pub chain: Vec<Place>,
    fate: &'static str,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chain: Vec<_> = self.chain.iter().map(Place::to_string).collect();
        match chain.is_empty() {
            true => f.write_str(self.fate),
            false => write!(f, "waits at {}: {}", chain.join(", from "), self.fate),
        }
    }
}

pub(super) struct AwaitTracer {
    /// The steps whose polls take backtraces.
    watched: Set<u64>,
    logs: Map<TaskId, SharedLog>,
    routes: Arc<Mutex<Routes>>,
    /// Counts the steps that are not inline. The run's own count includes work of the host's.
    polls: u64,
    futures: Futures,
    frames: UserFrames,
}

impl AwaitTracer {
    pub fn new(watched: &[u64], test: Site) -> Self {
        Self {
            watched: watched.iter().copied().collect(),
            logs: Map::default(),
            routes: Arc::default(),
            polls: 0,
            futures: Futures::default(),
            frames: UserFrames::new(test),
        }
    }

    /// Goes on with a poll in `step`, and tells whether it takes backtraces there.
    pub fn resume_poll(&self, step: u64) -> bool {
        let is_watched = self.watched.contains(&step) || self.watched.contains(&self.polls);
        self.routes().begin_poll(is_watched);
        is_watched
    }

    pub fn begin_poll(&mut self, task: TaskId, step: u64) {
        if !self.resume_poll(step) && step > Trace::LIMIT as u64 {
            // Following every waker through a long spin would double its time.
            self.logs.remove(&task);
            return;
        }
        let log = &mut *lock(self.logs.entry(task).or_default());
        log.woken = None;
        log.earlier.append(&mut log.latest);
        log.earlier.retain(WakerClone::is_held);
        log.earlier.drain(..log.earlier.len().saturating_sub(MAX_CLONES));
    }

    /// Wraps `inner` so that its clones are noted, if the task's wakers are followed.
    pub fn trace(&self, task: TaskId, inner: Waker) -> Waker {
        match self.logs.get(&task) {
            Some(log) => {
                let (log, routes) = (Arc::clone(log), Arc::clone(&self.routes));
                TracingWaker { inner, task, log, routes, cloned_at: None }.into_waker()
            }
            None => inner,
        }
    }

    pub fn routes(&self) -> MutexGuard<'_, Routes> {
        lock(&self.routes)
    }

    pub fn begin_step(&mut self, task: TaskId, key: StepKey, action: Action, is_inline: bool) {
        self.polls += u64::from(!is_inline);
        let log = self.logs.get(&task).filter(|_| action == Action::Wake);
        let woken = log.and_then(|log| lock(log).woken.take().flatten());
        let mut routes = self.routes();
        routes.begin_step(key, task);
        if let Some(wait) = woken {
            routes.note_woken(key, wait);
        }
    }

    /// `lane` is the one that is stepping.
    pub fn note_futures(&mut self, news: FutureNews, lane: LaneId) {
        let is_watched = self.routes().is_watching();
        self.futures.note(news, is_watched.then_some(lane));
    }

    pub fn add_routes_to(self, trace: &mut Trace) {
        trace.neglected = self.futures.neglected(&self.frames);
        self.routes().logbook.add_to(trace, &self.frames);
    }

    /// The wakers that the task's last poll gave away.
    pub fn latest_awaits(&self, task: TaskId) -> Vec<Waiting> {
        let Some(log) = self.logs.get(&task).map(|log| lock(log)) else { return Vec::new() };
        let any_held = log.latest.iter().any(WakerClone::is_held);
        let fate =
            if any_held { "its waker is held, and never woken" } else { "its waker was dropped" };
        let clones = log.latest.iter().filter(|clone| clone.is_held() == any_held);
        clones.map(|clone| self.waiting(&clone.at, fate)).collect()
    }

    /// Says where a task waits when its last poll gave no waker away.
    pub fn earlier_await(&self, task: TaskId) -> Option<Waiting> {
        Some(match lock(self.logs.get(&task)?).earlier.iter().rfind(|clone| clone.is_held()) {
            Some(clone) => self.waiting(&clone.at, "only the waker of an earlier poll is held"),
            None => self
                .waiting(&None, "its waker was dropped: nothing kept it when it was last polled"),
        })
    }

    /// The user's line that led to the spawn of a task, if the spawn's own line is not the user's.
    pub fn spawned_at(&self, lane: LaneKey) -> Option<Place> {
        self.routes().logbook.spawn_of(lane, &self.frames)?.own_places().next().cloned()
    }

    /// Where the poll that would go on in the step `key` is blocked.
    pub fn blocked_at(&self, key: StepKey) -> Waiting {
        let at = self.routes().start_of(key);
        self.waiting(&at, "its thread is blocked, on a lock or the like")
    }

    fn waiting(&self, at: &Await, fate: &'static str) -> Waiting {
        let chain = at.as_ref().and_then(|at| at.chain(&self.frames));
        let chain = chain.iter().flat_map(Chain::own_places).take(MAX_CHAIN).cloned().collect();
        Waiting { chain, fate }
    }
}

/// Each clone is a new allocation, so `will_wake` is false and every poll clones again.
#[derive(Clone)]
struct TracingWaker {
    inner: Waker,
    task: TaskId,
    log: SharedLog,
    routes: Arc<Mutex<Routes>>,
    /// `None` for the waker that the poll was given.
    cloned_at: Option<Arc<Await>>,
}

impl TracingWaker {
    fn duplicate(&self) -> Self {
        let first_clone = || lock(&self.log).note_clone(lock(&self.routes).note_await());
        Self { cloned_at: Some(self.cloned_at.clone().unwrap_or_else(first_clone)), ..self.clone() }
    }

    fn wake(&self) {
        let mut log = lock(&self.log);
        let mut routes = lock(&self.routes);
        if log.woken.is_none() {
            let yielded = || routes.note_await().inspect(|wait| wait.note_wake());
            log.woken = Some(self.cloned_at.as_deref().cloned().unwrap_or_else(yielded));
        }
        self.cloned_at.iter().flat_map(|at| &**at).for_each(|wait| wait.note_wake());
        if !routes.is_step_of(self.task) {
            routes.note_wake(self.task, self.cloned_at.as_deref().cloned().flatten());
        }
        drop((log, routes));
        self.inner.wake_by_ref();
    }
}

/// `std::task::Wake` has no hook for a clone, so this needs a vtable of its own.
#[expect(unsafe_code)]
impl TracingWaker {
    const VTABLE: &RawWakerVTable = &RawWakerVTable::new(
        // SAFETY: the pointer is a live `Box<TracingWaker>` from `into_raw`, which this waker owns.
        |data| unsafe { &*data.cast::<Self>() }.duplicate().into_raw(),
        // SAFETY: as above, and waking by value gives the waker up.
        |data| unsafe { Box::from_raw(data.cast::<Self>().cast_mut()) }.wake(),
        // SAFETY: as for a clone.
        |data| unsafe { &*data.cast::<Self>() }.wake(),
        // SAFETY: as for a wake by value.
        |data| drop(unsafe { Box::from_raw(data.cast::<Self>().cast_mut()) }),
    );

    fn into_raw(self) -> RawWaker {
        RawWaker::new(Box::into_raw(Box::new(self)).cast(), Self::VTABLE)
    }

    fn into_waker(self) -> Waker {
        // SAFETY: the vtable keeps `RawWaker`'s contract, and a `TracingWaker` is `Send` and `Sync`.
        unsafe { Waker::from_raw(self.into_raw()) }
    }
}
