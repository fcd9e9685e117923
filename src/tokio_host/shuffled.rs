//! Tasks from `spawn_tokio`. Tokio polls them, but a poll gets through only in the task's own step.

use std::{
    panic::Location,
    pin::Pin,
    task::{Context, Poll},
};

use interleavings_core::executor::{
    RunId, TaskId, TaskKind, current, forgive_host_task, in_run, waker_of, with_run_of,
};
use pin_project::pin_project;
use tokio::{runtime::Handle, task::JoinHandle};

use super::{
    budget,
    tasks::{TokioTasks, tasks, with_tasks},
};

/// [`tokio::spawn`], except that under [`Harness::tokio`](crate::Harness::tokio) the task is
/// shuffled like one of ours, and not run first-in first-out.
///
/// It is a real tokio task, with tokio's handle. Outside a run, this is plain `tokio::spawn`.
///
/// # Panics
///
/// Outside a tokio runtime, as `tokio::spawn` does.
///
/// # Examples
///
/// ```
/// use interleavings::{Harness, spawn_tokio};
///
/// Harness::new().tokio().test(async || {
///     let (left, right) = (spawn_tokio(async { 1 }), spawn_tokio(async { 2 }));
///     assert_eq!(left.await.unwrap() + right.await.unwrap(), 3);
/// });
/// ```
#[track_caller]
pub fn spawn_tokio<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    assert!(
        !in_run() || Handle::try_current().is_ok(),
        "`spawn_tokio` needs a tokio runtime: add `.tokio()` to the `Harness`"
    );
    if !in_run() || with_tasks(TokioTasks::add_shuffled).is_none() {
        return tokio::spawn(future);
    }
    let site = Location::caller();
    let (run, task) = current(|run| (run.id, run.spawn(TaskKind::Hosted, None, site)));
    let handle = tokio::spawn(Shuffled { future, ours: OurHalf { run, task } });
    tasks(|tasks| tasks.identify(handle.id(), task));
    handle
}

/// Lets tokio's poll through only in the task's own step, and with our waker.
#[pin_project]
struct Shuffled<F> {
    #[pin]
    future: F,
    ours: OurHalf,
}

impl<F: Future> Future for Shuffled<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let OurHalf { run, task } = self.ours;
        let admitted = with_run_of(run, |run| {
            with_tasks(|tasks| tasks.arrive(task, cx.waker()))?.then(|| waker_of(run, task))
        });
        let Some(waker) = admitted.flatten() else { return Poll::Pending };
        budget::ration(task);
        let outcome = self.project().future.poll(&mut Context::from_waker(&waker));
        forgive_host_task();
        outcome
    }
}

/// Ends our task once tokio has dropped the future.
struct OurHalf {
    run: RunId,
    task: TaskId,
}

impl Drop for OurHalf {
    fn drop(&mut self) {
        if with_run_of(self.run, |run| run.finish_task(self.task)).is_some() {
            with_tasks(|tasks| tasks.remove_shuffled(self.task));
        }
    }
}
