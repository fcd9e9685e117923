//! Tokio tasks whose order the seed decides.

use std::{
    panic::Location,
    pin::Pin,
    task::{Context, Poll},
};

use pin_project::pin_project;

use crate::{executor::in_run, tokio_host::ShuffledTask};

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
pub fn spawn_tokio<F>(future: F) -> tokio::task::JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    assert!(
        !in_run() || tokio::runtime::Handle::try_current().is_ok(),
        "`spawn_tokio` needs a tokio runtime: add `.tokio()` to the `Harness`"
    );
    let Some(task) = ShuffledTask::new(Location::caller()) else { return tokio::spawn(future) };
    task.spawn(|task| tokio::spawn(Shuffled { future, task }))
}

#[pin_project]
struct Shuffled<F> {
    #[pin]
    future: F,
    task: ShuffledTask,
}

impl<F: Future> Future for Shuffled<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.task.poll(cx, |cx| this.future.poll(cx))
    }
}
