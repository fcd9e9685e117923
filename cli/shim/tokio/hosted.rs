//! A runtime that the engine hosts.
//!
//! Whatever was asked for, it is built as a current-thread runtime, which gives it tasks, timers and
//! sockets. It then hands each task that is ready to the engine, and never uses its own queue.

use std::{
    cell::Cell,
    future::{Future, poll_fn},
    panic::{self, AssertUnwindSafe},
    pin::Pin,
    sync::{Arc, Mutex},
    task::Poll,
    time::Duration,
};

use super::hooks::{Foreign, Host, Shape, Site, Timers};
use crate::runtime::{context, driver::Driver, scheduler};

/// What a hosted `block_on` unwinds with when its run has failed.
struct RunIsOver;

pub(crate) struct Hosted {
    pub(crate) host: Foreign<dyn Host>,
    pub(crate) shape: Shape,
    /// A runtime that limits its blocking threads keeps its own pool, whose order its test may need.
    pub(crate) gives_jobs_away: bool,
    /// It is taken from the scheduler, since any thread may have to drive it.
    pub(crate) driver: Mutex<Option<Driver>>,
    /// How long the runtime waits for its threads when it is dropped.
    pub(crate) shutdown_timeout: Mutex<Option<Duration>>,
}

thread_local!(static BEING_BUILT: Cell<Option<Arc<Hosted>>> = const { Cell::new(None) });

thread_local!(static WORKER_INDEX: Cell<Option<usize>> = const { Cell::new(None) });

/// Which of a hosted runtime's workers this thread passes for, if any.
pub(crate) fn worker_index() -> Option<usize> {
    WORKER_INDEX.get()
}

/// Lives while this thread passes for one of a hosted runtime's workers.
pub(crate) struct AsWorker {
    outer: Option<usize>,
}

impl AsWorker {
    pub(crate) fn enter(index: usize) -> Self {
        Self { outer: WORKER_INDEX.replace(Some(index)) }
    }
}

impl Drop for AsWorker {
    fn drop(&mut self) {
        WORKER_INDEX.set(self.outer);
    }
}

impl Hosted {
    /// Has the scheduler that `build` makes take this for its own.
    pub(crate) fn during_build<T>(self: &Arc<Self>, build: impl FnOnce() -> T) -> T {
        BEING_BUILT.set(Some(Arc::clone(self)));
        let built = build();
        BEING_BUILT.take();
        built
    }

    pub(crate) fn being_built() -> Option<Arc<Self>> {
        BEING_BUILT.try_with(Cell::take).ok()?
    }

    pub(crate) fn of(handle: &scheduler::Handle) -> Option<&Arc<Self>> {
        match handle {
            scheduler::Handle::CurrentThread(handle) => handle.hosted.as_ref(),
            #[allow(unreachable_patterns)]
            _ => None,
        }
    }

    pub(crate) fn current() -> Option<Arc<Self>> {
        context::with_current(|handle| Self::of(handle).cloned()).ok()?
    }

    /// How many worker threads it was asked for, if any.
    pub(crate) fn workers(&self) -> Option<usize> {
        if let Shape::MultiThread(count) = self.shape { Some(count) } else { None }
    }

    /// `drives` tells `Runtime::block_on` from `Handle::block_on`.
    #[track_caller]
    pub(crate) fn block_on<F: Future>(
        &self,
        handle: &scheduler::Handle,
        drives: bool,
        future: Pin<&mut F>,
    ) -> F::Output {
        self.block_on_at(panic::Location::caller(), handle, drives, future)
    }

    #[track_caller]
    pub(crate) fn block_on_at<F: Future>(
        &self,
        site: Site,
        handle: &scheduler::Handle,
        drives: bool,
        mut future: Pin<&mut F>,
    ) -> F::Output {
        context::enter_runtime(handle, !drives || self.workers().is_some(), |blocking| {
            let _worker = (drives && self.workers().is_none()).then(|| AsWorker::enter(0));
            let mut ending = None;
            let has_returned = self.host.block_on(drives, site, &mut |cx| {
                let poll =
                    AssertUnwindSafe(|| crate::task::coop::budget(|| future.as_mut().poll(cx)));
                ending = match panic::catch_unwind(poll) {
                    Ok(Poll::Pending) => return Poll::Pending,
                    Ok(Poll::Ready(output)) => Some(Ok(output)),
                    Err(payload) => Some(Err(payload)),
                };
                Poll::Ready(())
            });
            match ending {
                Some(ending) => ending.unwrap_or_else(|payload| panic::resume_unwind(payload)),
                None if has_returned.is_some() && !std::thread::panicking() => {
                    panic::resume_unwind(Box::new(RunIsOver))
                }
                None => blocking.block_on(future).expect("failed to park thread"),
            }
        })
    }

    pub(crate) fn drive(&self, handle: &scheduler::Handle, skip: Duration) -> Timers {
        let _current = context::try_set_current(handle);
        let driver = handle.driver();
        #[cfg(feature = "test-util")]
        driver.clock.skip_if_idle(skip);
        // A waker that panics must not unwind into the engine. The panic hook has seen it.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| {
            if let Some(parked) =
                &mut *self.driver.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
            {
                parked.park_timeout(driver, Duration::ZERO);
            }
        }));
        let mut timers = Timers::default();
        #[cfg(feature = "time")]
        {
            timers.next = driver.time.as_ref().and_then(|time| time.until_next(&driver.clock));
        }
        #[cfg(feature = "test-util")]
        driver.clock.describe_to(&mut timers);
        timers
    }

    pub(crate) fn note_shutdown_timeout(handle: &scheduler::Handle, timeout: Duration) {
        if let Some(hosted) = Self::of(handle) {
            *hosted.shutdown_timeout.lock().unwrap() = Some(timeout);
        }
    }
}

/// False if tokio is to yield in its own way.
pub(crate) async fn yield_now() -> bool {
    let pause =
        poll_fn(|cx| Poll::Ready(Hosted::current().and_then(|hosted| hosted.host.yield_now(cx))))
            .await;
    let Some(mut pause) = pause else { return false };
    poll_fn(|cx| pause.poll(cx)).await;
    true
}

/// Lives while a runtime drops its tasks.
pub(crate) struct Shutdown {
    handle: scheduler::Handle,
    timeout: Option<Duration>,
}

impl Shutdown {
    pub(crate) fn begin(handle: &scheduler::Handle) -> Option<Self> {
        let hosted = Hosted::of(handle)?;
        // Inside a runtime, tokio does not wait. It panics, unless it was told not to wait.
        let may_wait = context::try_enter_blocking_region().is_some();
        let timeout =
            if may_wait { *hosted.shutdown_timeout.lock().unwrap() } else { Some(Duration::ZERO) };
        hosted.host.stop_tasks(timeout);
        Some(Self { handle: handle.clone(), timeout })
    }
}

impl Drop for Shutdown {
    fn drop(&mut self) {
        let Some(hosted) = Hosted::of(&self.handle) else { return };
        let driver = hosted.driver.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take();
        if let Some(mut driver) = driver {
            driver.shutdown(self.handle.driver());
        }
        hosted.host.stop_threads(self.timeout);
    }
}
