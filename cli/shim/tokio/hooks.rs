//! The calls from tokio's operations and macros to the library.

use std::any::Any;
use std::future::{Future, poll_fn};
use std::panic::Location;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Poll};
use std::time::Duration;

pub type Site = &'static Location<'static>;
pub type Pause = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

/// Each does nothing on a thread that is not taking a step of a run.
pub trait Hooks: Sync {
    /// Makes the poll of a spawned task, now or in a later step.
    fn poll_task(
        &self,
        task: &mut TaskInfo,
        cx: &mut Context<'_>,
        poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
    ) -> Poll<()>;

    /// One of tokio's operations begins. `Pending` makes it yield first.
    fn operation(&self, cx: &Context<'_>) -> Poll<()>;

    /// What to await in place of `yield_now`.
    fn yield_now(&self, cx: &Context<'_>) -> Option<Pause>;

    /// A `select!` or a `join!` begins a poll of its branches, or ends one.
    fn branches(&self, is_entering: bool);

    /// The branch that a `select!` polls first.
    fn first_branch(&self, count: u32, site: Site) -> Option<u32>;

    /// Whether the `select!` must yield without a look at its other branches.
    fn branch_waits(&self, branch: Branch) -> bool;

    fn branch_wins(&self, branch: Branch);

    /// The group that a `watch` receiver waits in, which decides when it is woken.
    fn wake_group(&self, count: u32) -> Option<u32>;

    fn timeout(&self, site: Site, has_fired: bool);

    /// A paused clock has been moved.
    fn clock_advanced(&self, by: Duration);

    fn listens_for_signal(&self);
}

static HOOKS: OnceLock<&'static dyn Hooks> = OnceLock::new();

pub fn install(hooks: &'static dyn Hooks) {
    HOOKS.get_or_init(|| hooks);
}

/// Without the atomic load of `HOOKS`, which would itself be reported as an operation.
pub(crate) fn hooks() -> Option<&'static dyn Hooks> {
    thread_local!(static KNOWN: std::cell::Cell<Option<&'static dyn Hooks>> = const {
        std::cell::Cell::new(None)
    });
    KNOWN.with(|known| {
        if known.get().is_none() {
            known.set(HOOKS.get().copied());
        }
        known.get()
    })
}

pub struct TaskInfo {
    pub id: u64,
    pub site: Site,
    pub is_in_local_set: bool,
    /// The library's own, which lives as long as the task.
    pub state: Option<Box<dyn Any + Send + Sync>>,
}

/// In these releases `trace_leaf` is given no waker, so an operation begins where it spends budget.
pub(crate) const LEAF_IS_BLIND: bool =
    matches!(env!("CARGO_PKG_VERSION").as_bytes(), b"1.53.0" | b"1.53.1");

pub(crate) fn operation(cx: &Context<'_>) -> Poll<()> {
    match hooks() {
        // `unconstrained` is how code asks never to be made to yield.
        #[cfg(feature = "rt")]
        Some(hooks) if crate::task::coop::is_constrained() => hooks.operation(cx),
        _ => Poll::Ready(()),
    }
}

/// False if tokio is to yield in its own way.
pub(crate) async fn yield_now() -> bool {
    match poll_fn(|cx| Poll::Ready(hooks().and_then(|hooks| hooks.yield_now(cx)))).await {
        Some(pause) => pause.await,
        None => return false,
    }
    true
}

#[track_caller]
pub(crate) fn first_branch(count: u32) -> Option<u32> {
    hooks()?.first_branch(count, Location::caller())
}

pub(crate) fn wake_group(count: u32) -> Option<u32> {
    hooks()?.wake_group(count)
}

#[track_caller]
pub(crate) fn new_timeout() -> Site {
    let site = Location::caller();
    tell(|hooks| hooks.timeout(site, false));
    site
}

pub(crate) fn timeout_fired<T>(site: Site, error: T) -> T {
    tell(|hooks| hooks.timeout(site, true));
    error
}

pub(crate) fn tell(news: impl FnOnce(&dyn Hooks)) {
    if let Some(hooks) = hooks() {
        news(hooks);
    }
}

/// Lives while a `select!` or a `join!` polls its branches.
pub struct Branches(());

impl Branches {
    pub fn enter() -> Self {
        tell(|hooks| hooks.branches(true));
        Self(())
    }
}

impl Drop for Branches {
    fn drop(&mut self) {
        tell(|hooks| hooks.branches(false));
    }
}

/// One branch of a `select!`.
#[derive(Clone, Copy)]
pub struct Branch {
    pub select: Site,
    /// Those of all the branches.
    pub lines: &'static [u32],
    pub index: usize,
}

impl Branch {
    #[track_caller]
    pub fn new(lines: &'static [u32], index: u32) -> Self {
        Self { select: Location::caller(), lines, index: index as usize }
    }

    pub fn waits(self) -> bool {
        hooks().is_some_and(|hooks| hooks.branch_waits(self))
    }

    pub fn wins(self) {
        tell(|hooks| hooks.branch_wins(self));
    }
}
