//! Tasks from `spawn_tokio`. Tokio polls them, but a poll gets through only in the task's own step.

use std::task::{Context, Poll};

use tokio::task::JoinHandle;

use super::{
    budget,
    tasks::{TokioTasks, tasks, with_tasks},
};
use crate::{
    executor::{Run, RunId, TaskId, TaskKind, forgive_host_task, waker_of, with_run},
    model::Site,
};

/// Our half of a task from `spawn_tokio`.
#[derive(Debug)]
pub(crate) struct ShuffledTask {
    run: RunId,
    task: TaskId,
}

impl ShuffledTask {
    /// `None` unless tokio hosts the run.
    pub fn new(site: Site) -> Option<Self> {
        with_run(|run| {
            with_tasks(TokioTasks::add_shuffled)?;
            Some(Self { run: run.id, task: run.spawn(TaskKind::Hosted, None, site) })
        })?
    }

    /// Has `spawn` make tokio's half, and tells the run that the two are one task.
    pub fn spawn<T>(self, spawn: impl FnOnce(Self) -> JoinHandle<T>) -> JoinHandle<T> {
        let task = self.task;
        let handle = spawn(self);
        tasks(|tasks| tasks.identify(handle.id(), task));
        handle
    }

    /// Lets tokio's poll through only in this task's own step, and with our waker.
    pub fn poll<T>(
        &self,
        cx: &Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let admitted = self.in_its_run(|run, tasks| {
            tasks.arrive(self.task, cx.waker()).then(|| waker_of(run, self.task))
        });
        let Some(waker) = admitted.flatten() else { return Poll::Pending };
        budget::ration(self.task);
        let outcome = poll(&mut Context::from_waker(&waker));
        forgive_host_task();
        outcome
    }

    fn in_its_run<T>(&self, work: impl FnOnce(&mut Run, &mut TokioTasks) -> T) -> Option<T> {
        with_run(|run| (run.id == self.run).then(|| with_tasks(|tasks| work(run, tasks))))??
    }
}

impl Drop for ShuffledTask {
    fn drop(&mut self) {
        let tokio_waker = self.in_its_run(|run, tasks| {
            run.finish_task(self.task);
            tasks.remove_shuffled(self.task)
        });
        drop(tokio_waker);
    }
}
