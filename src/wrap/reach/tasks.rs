//! Adds tasks and deferred callbacks to a run of either kind.

use std::task::{Context, Poll};

use futures::FutureExt;
use interleavings_core::{
    executor::{self, TaskKind, current},
    model::Site,
};
use interleavings_protocol::hooks::{Polled, Spawn};

use super::{
    engine_join::EngineJoin,
    engine_tasks::{self, Task},
    join::{Joined, OwnJoin},
    run::{in_run, refuse_outside_run},
};

/// A handle's side of a task.
pub(in crate::wrap) enum Join<T> {
    Own(OwnJoin<T>),
    Engines(EngineJoin<T>),
}

impl<T> Join<T> {
    pub fn abort(&self) {
        match self {
            Self::Own(join) => join.abort(),
            Self::Engines(join) => join.abort(),
        }
    }

    pub fn is_finished(&self) -> bool {
        match self {
            Self::Own(join) => join.is_finished(),
            Self::Engines(join) => join.is_finished(),
        }
    }

    #[inline]
    pub fn poll(&self, cx: &Context<'_>) -> Poll<Joined<T>> {
        match self {
            Self::Own(join) => join.poll(cx),
            Self::Engines(join) => join.poll(cx),
        }
    }

    /// Says that nobody will take the task's result.
    pub fn detach(&self) {
        if let Self::Own(join) = self {
            join.detach();
        }
    }
}

/// Starts a task for [`spawn`](crate::spawn).
#[track_caller]
#[inline(always)]
pub(in crate::wrap) fn spawn<F: Future + 'static>(future: F, site: Site) -> Join<F::Output> {
    if executor::in_run() {
        return Join::Own(OwnJoin::spawn(future, site));
    }
    // The box lets every future with this output share the code for the engine.
    let (join, task) = EngineJoin::wrap(future.boxed_local());
    spawn_in_engine("spawn", Spawn::Future, site, task);
    Join::Engines(join)
}

/// Starts a task that has no handle, for a [`Spawner`](crate::Spawner).
pub(in crate::wrap) fn spawn_detached(future: impl Future<Output = ()> + 'static, site: Site) {
    if executor::in_run() {
        current(|run| run.spawn(TaskKind::Spawned, Some(Box::pin(future)), site));
    } else {
        spawn_in_engine("Spawner", Spawn::Future, site, EngineJoin::wrap(future).1);
    }
}

/// Has `callback` called in a later step, for [`defer`](crate::defer).
#[track_caller]
pub(in crate::wrap) fn defer(callback: impl FnOnce() + 'static, site: Site) {
    if executor::in_run() {
        current(|run| run.defer(callback, site));
    } else {
        spawn_in_engine("defer", Spawn::Callback, site, task_that_calls(callback));
    }
}

/// As [`defer`], but calls `callback` now on a thread that could not call it later.
pub(in crate::wrap) fn defer_or_call(callback: impl FnOnce() + 'static, site: Site) {
    if executor::in_run() {
        current(|run| run.defer(callback, site));
    } else if let Err(task) = engine_tasks::spawn(Spawn::Callback, site, task_that_calls(callback))
    {
        task.now_or_never();
    }
}

fn task_that_calls(callback: impl FnOnce() + 'static) -> Task {
    Box::pin(async {
        callback();
        Polled::Ready
    })
}

#[track_caller]
#[cold]
fn spawn_in_engine(name: &str, kind: Spawn, site: Site, task: Task) {
    if !in_run() {
        refuse_outside_run(name);
    }
    assert!(
        engine_tasks::spawn(kind, site, task).is_ok(),
        "`interleavings::{name}` has no executor on this thread: under `cargo interleavings`, it \
         works in the body or the tasks of a tokio runtime, and in the body of a `Harness`"
    );
}
