//! Joins a task in one of the engine's runs. The result may not be `Send`, so the run cannot keep it.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use futures::FutureExt;
use interleavings_core::sync::lock;
use interleavings_protocol::hooks::Polled;

use super::{engine_tasks::Task, join::Joined};

/// A handle's side of a task.
pub(in crate::wrap) struct EngineJoin<T>(Arc<Mutex<State<T>>>);

struct State<T> {
    /// How the task ended. This is `None` before the end, and after the handle has taken it.
    end: Option<Joined<T>>,
    is_finished: bool,
    is_aborted: bool,
    task_waker: Option<Waker>,
    handle_waker: Option<Waker>,
}

impl<T> EngineJoin<T> {
    /// Makes a task of `future`, and the means to join it.
    pub(super) fn wrap<F: Future<Output = T> + 'static>(future: F) -> (Self, Task)
    where
        T: 'static,
    {
        let state = Arc::new(Mutex::new(State {
            end: None,
            is_finished: false,
            is_aborted: false,
            task_waker: None,
            handle_waker: None,
        }));
        let task: Task = Box::pin(TaskSide(Arc::clone(&state)).run(future));
        (Self(state), task)
    }

    pub fn abort(&self) {
        let mut state = lock(&self.0);
        state.is_aborted = true;
        let waker = state.task_waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    pub fn is_finished(&self) -> bool {
        lock(&self.0).is_finished
    }

    pub fn poll(&self, cx: &Context<'_>) -> Poll<Joined<T>> {
        let mut state = lock(&self.0);
        if state.is_finished {
            return Poll::Ready(state.end.take().unwrap_or(Joined::Cancelled));
        }
        state.handle_waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

/// The task's side. Dropping it tells the handle that the task is over.
struct TaskSide<T>(Arc<Mutex<State<T>>>);

impl<T> TaskSide<T> {
    async fn run(self, future: impl Future<Output = T>) -> Polled {
        let mut future = pin!(AssertUnwindSafe(future).catch_unwind());
        let end = poll_fn(|cx| match self.is_aborted(cx) {
            true => Poll::Ready(Joined::Cancelled),
            false => (future.as_mut().poll(cx))
                .map(|outcome| outcome.map_or_else(Joined::Panicked, Joined::Returned)),
        });
        let end = end.await;
        let has_panicked = matches!(end, Joined::Panicked(_));
        lock(&self.0).end = Some(end);
        if has_panicked { Polled::Panicked } else { Polled::Ready }
    }

    /// Whether the task has been aborted. This also keeps its waker, for an abort that comes later.
    fn is_aborted(&self, cx: &Context<'_>) -> bool {
        let mut state = lock(&self.0);
        state.task_waker = Some(cx.waker().clone());
        state.is_aborted
    }
}

impl<T> Drop for TaskSide<T> {
    fn drop(&mut self) {
        let mut state = lock(&self.0);
        state.is_finished = true;
        let waker = state.handle_waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}
