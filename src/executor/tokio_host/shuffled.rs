//! Tasks from `spawn_tokio`. Tokio polls them, but a poll gets through only in the task's own step.

use std::{
    mem::ManuallyDrop,
    task::{Context, Poll, Waker},
};

use tokio::task;

use super::budget;
use crate::{
    executor::{Run, RunId, TaskId, TaskKind, panics::forgive_tokio_task, with_run},
    model::Site,
};

/// Our half of a task from `spawn_tokio`.
#[derive(Debug)]
pub(crate) struct Guest {
    run: RunId,
    task: TaskId,
}

impl Guest {
    /// `None` unless tokio hosts the run.
    pub fn new(site: Site) -> Option<Self> {
        with_run(|run| {
            run.tokio.as_mut()?.newcomers += 1;
            Some(Self { run: run.id, task: run.add_task(TaskKind::Shuffled, None, site) })
        })?
    }

    /// Has `spawn` make tokio's half, and tells the run that the two are one task.
    pub fn spawn<T>(self, spawn: impl FnOnce(Self) -> task::JoinHandle<T>) -> task::JoinHandle<T> {
        let task = self.task;
        let handle = spawn(self);
        with_run(|run| run.guests().ids.insert(handle.id(), task));
        handle
    }

    /// Lets tokio's poll through only in this task's own step, and with our waker.
    pub fn poll<T>(
        &self,
        cx: &Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let Some(waker) = self.with_run(|run| run.arrive(self.task, cx.waker())).flatten() else {
            return Poll::Pending;
        };
        budget::ration(self.task);
        let outcome = poll(&mut Context::from_waker(&waker));
        forgive_tokio_task(task::try_id());
        outcome
    }

    fn with_run<T>(&self, work: impl FnOnce(&mut Run) -> T) -> Option<T> {
        with_run(|run| (run.id == self.run && run.tokio.is_some()).then(|| work(run)))?
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        let tokio_waker = self.with_run(|run| {
            run.finish_task(self.task);
            let is_its_step = run.stepping.task == self.task;
            let guests = run.guests();
            guests.is_admitting &= !is_its_step;
            let waker = guests.shuffled.remove(&self.task);
            guests.newcomers -= usize::from(waker.is_none());
            waker
        });
        drop(tokio_waker);
    }
}

impl Run {
    /// Lets the stepping task's next poll through. Gives the waker that brings that poll about.
    pub(super) fn admit_shuffled(&mut self) -> Option<Waker> {
        let task = self.stepping.task;
        let guests = self.guests();
        guests.is_admitting = true;
        guests.shuffled.get(&task).cloned()
    }

    pub(super) fn end_shuffled_step(&mut self) -> Poll<()> {
        self.guests().is_admitting = false;
        if self.task(self.stepping.task).is_done { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Our waker for `task`, if this poll is admitted.
    fn arrive(&mut self, task: TaskId, tokio_waker: &Waker) -> Option<Waker> {
        let is_its_step = self.stepping.task == task;
        let guests = self.guests();
        guests.shuffled.entry(task).or_insert_with(|| {
            guests.newcomers -= 1;
            tokio_waker.clone()
        });
        if !(is_its_step && std::mem::take(&mut guests.is_admitting)) {
            return None;
        }
        // Made here and not cloned from the step's, since a probe takes each clone for an await.
        let waker = self.task(task).waker;
        let waker = ManuallyDrop::into_inner(self.wakers.token(waker).waker());
        Some(match &self.probe {
            Some(probe) => probe.spy_on(task, waker),
            None => waker,
        })
    }
}
