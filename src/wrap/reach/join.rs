//! Joins a task in a run of the library's own, which keeps the task's result for its handle.

use std::{
    any::Any,
    pin::Pin,
    task::{Context, Poll, ready},
};

use interleavings_core::{
    executor::{Ending, RunId, TaskId, TaskKind, current, with_run_of},
    model::Site,
};
use pin_project::pin_project;

/// How a task has ended.
pub(in crate::wrap) enum Joined<T> {
    Returned(T),
    Panicked(Box<dyn Any + Send>),
    Cancelled,
}

/// A handle's side of a task. Outside the task's run, the task counts as cancelled.
pub(in crate::wrap) struct OwnJoin<T> {
    run: RunId,
    task: TaskId,
    /// Only `spawn` knows that `T` is `'static`, which a downcast needs.
    unbox: fn(Box<dyn Any>) -> T,
}

impl<T> OwnJoin<T> {
    /// Starts `future` in this thread's run.
    #[inline(always)]
    pub fn spawn<F: Future<Output = T> + 'static>(future: F, site: Site) -> Self
    where
        T: 'static,
    {
        let future = Box::pin(Joinable(future));
        let unbox = |output: Box<dyn Any>| *output.downcast().expect("it is this task's output");
        current(|run| {
            let task = run.spawn(TaskKind::Spawned, Some(future), site);
            run.tasks.join(task).open();
            Self { run: run.id, task, unbox }
        })
    }

    pub fn abort(&self) {
        with_run_of(self.run, |run| run.abort(self.task));
    }

    pub fn is_finished(&self) -> bool {
        with_run_of(self.run, |run| run.tasks[self.task].is_done).unwrap_or(true)
    }

    #[inline]
    pub fn poll(&self, cx: &Context<'_>) -> Poll<Joined<T>> {
        Poll::Ready(match with_run_of(self.run, |run| run.tasks.join(self.task).take_ending()) {
            Some(Some(Ending::Returned(output))) => Joined::Returned((self.unbox)(output)),
            Some(Some(Ending::Panicked(payload))) => Joined::Panicked(payload),
            Some(Some(Ending::Cancelled)) | None => Joined::Cancelled,
            Some(None) => {
                let waker = cx.waker().clone();
                with_run_of(self.run, |run| run.tasks.join(self.task).await_with(waker));
                return Poll::Pending;
            }
        })
    }

    pub fn detach(&self) {
        with_run_of(self.run, |run| run.tasks.join(self.task).detach());
    }
}

#[pin_project]
struct Joinable<F>(#[pin] F);

impl<F: Future + 'static> Future for Joinable<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let ending = Ending::Returned(Box::new(ready!(self.project().0.poll(cx))));
        current(|run| run.tasks.join(run.stepping.task()).end(ending)).dispose();
        Poll::Ready(())
    }
}
