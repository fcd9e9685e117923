//! Tokio's tasks and blocking jobs, as the library sees them.

use std::cell::Cell;
use std::future::Future;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{Site, TaskInfo, hooks};

/// Takes the place of one runtime's queue and of its blocking pool. Any thread may call it.
pub trait Scheduler: Send + Sync {
    fn schedule(&self, task: Runnable);

    fn spawn_blocking(&self, job: Job);

    /// Whether the runtime stands in for one with worker threads.
    fn is_multi_thread(&self) -> bool;
}

thread_local!(static LAST_SPAWN: Cell<Option<Site>> = const { Cell::new(None) });

/// The right to poll a task once.
pub struct Runnable {
    pub id: u64,
    /// Where it was spawned, the first time that it is scheduled.
    pub site: Option<Site>,
    run: Box<dyn FnOnce() + Send>,
}

impl Runnable {
    pub(crate) fn new(id: u64, run: impl FnOnce() + Send + 'static) -> Self {
        Self { id, site: LAST_SPAWN.take(), run: Box::new(run) }
    }

    /// A task of a local runtime must be run on the thread that made the runtime.
    pub fn run(self) {
        crate::task::coop::budget(self.run);
    }
}

pub struct Job {
    pub site: Site,
    /// It must be run even if the runtime shuts down first, as a file's last write must.
    pub is_mandatory: bool,
    /// With `false`, cancels it.
    pub run: Box<dyn FnOnce(bool) + Send>,
}

pin_project_lite::pin_project! {
    /// Every task's future is in one of these.
    pub(crate) struct Gated<F> {
        #[pin]
        future: F,
        task: Option<TaskInfo>,
    }
}

impl<F> Gated<F> {
    /// `kind` is tokio's word for it.
    #[track_caller]
    pub(crate) fn new(future: F, kind: &str, id: u64) -> Self {
        let (site, is_in_local_set) = (Location::caller(), kind == "local");
        LAST_SPAWN.set(Some(site));
        let task =
            (kind != "block_on").then(|| TaskInfo { id, site, is_in_local_set, state: None });
        Self { future, task }
    }
}

impl<F: Future> Future for Gated<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let (Some(hooks), Some(task)) = (hooks(), this.task) else { return this.future.poll(cx) };
        let mut output = Poll::Pending;
        let _ = hooks.poll_task(task, cx, &mut |cx| {
            output = this.future.as_mut().poll(cx);
            if output.is_ready() { Poll::Ready(()) } else { Poll::Pending }
        });
        output
    }
}
