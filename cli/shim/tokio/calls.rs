//! The calls from tokio's operations and macros to the engine.

use std::{
    panic::Location,
    task::{Context, Poll},
    time::Instant,
};

use super::hooks::{self, FutureEvent, Runtimes, Site};

/// `None` in a program that has no engine, such as a doctest.
#[inline]
pub(crate) fn engine() -> Option<&'static dyn Runtimes> {
    Some(hooks::engine()?.runtimes())
}

pub(crate) fn tell(news: impl FnOnce(&dyn Runtimes)) {
    if let Some(engine) = engine() {
        news(engine);
    }
}

pub(crate) fn operation(cx: &Context<'_>) -> Poll<()> {
    match engine() {
        // `unconstrained` is how code asks never to be made to yield.
        #[cfg(feature = "rt")]
        Some(engine) if crate::task::coop::is_constrained() => engine.operation(cx),
        _ => Poll::Ready(()),
    }
}

pub(crate) fn now() -> Instant {
    engine().and_then(|engine| engine.now()).unwrap_or_else(Instant::now)
}

#[track_caller]
pub(crate) fn first_branch(count: u32) -> Option<u32> {
    engine()?.first_branch(count, Location::caller())
}

pub(crate) fn wake_group(count: u32) -> Option<u32> {
    engine()?.wake_group(count)
}

#[track_caller]
pub(crate) fn new_timeout() -> Site {
    let site = Location::caller();
    tell(|engine| engine.timeout(site, false));
    site
}

pub(crate) fn timeout_fired<T>(site: Site, error: T) -> T {
    tell(|engine| engine.timeout(site, true));
    error
}

/// Tells the engine when some code begins, and when it ends, even by a panic.
pub struct Within(fn(&dyn Runtimes, bool));

impl Within {
    /// A poll of a `select!`, or of one branch of a `join!`.
    pub fn branches() -> Self {
        Self::enter(|engine, is_entering| engine.branches(is_entering))
    }

    /// A blocking job's own function.
    pub(crate) fn job() -> Self {
        Self::enter(|engine, is_entering| engine.calls_job(is_entering))
    }

    pub(crate) fn block_in_place() -> Self {
        Self::enter(|engine, is_entering| engine.blocks_in_place(is_entering))
    }

    fn enter(hook: fn(&dyn Runtimes, bool)) -> Self {
        tell(|engine| hook(engine, true));
        Self(hook)
    }
}

impl Drop for Within {
    fn drop(&mut self) {
        tell(|engine| (self.0)(engine, false));
    }
}

pub(crate) fn tell_of_future<T>(future: *const T, event: FutureEvent) {
    tell(|engine| engine.future(future as usize, event));
}

/// Lives during one poll of a future that waits in line for a semaphore's permits.
pub(crate) struct InLine(*const ());

impl InLine {
    pub(crate) fn poll<T>(future: *const T) -> Self {
        tell_of_future(future, FutureEvent::Polled);
        Self(future.cast())
    }
}

impl Drop for InLine {
    fn drop(&mut self) {
        tell_of_future(self.0, FutureEvent::Left);
    }
}

/// One branch of a `select!`.
pub struct Branch(hooks::Branch);

impl Branch {
    #[track_caller]
    pub fn new(futures: &'static [&'static str], index: u32) -> Self {
        Self(hooks::Branch { select: Location::caller(), futures, index: index as usize })
    }

    /// True if the `select!` must yield without a look at its other branches.
    pub fn waits(self) -> bool {
        engine().is_some_and(|engine| engine.branch_waits(self.0))
    }

    pub fn wins(self) {
        tell(|engine| engine.branch_wins(self.0));
    }
}
