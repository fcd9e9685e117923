//! Tokio's tasks, as tasks of the run.
//!
//! Each is polled with our waker. Tokio's own is kept here, and woken in the task's step: tokio then
//! hands us the right to poll it. It does so unasked when the task is spawned or aborted.

use std::{
    sync::{Arc, Mutex},
    task::Waker,
};

use tokio::__interleavings::{Runnable, TaskInfo};

use crate::{
    executor::{Here, Run, TaskId, TaskKind},
    model::{Map, Site},
    sync::lock,
};

#[derive(Default)]
struct Entry {
    runnable: Option<Runnable>,
    tokio_waker: Option<Waker>,
    /// Its future holds a clone from its first poll, and so tells us when it is dropped.
    alive: Arc<()>,
}

#[derive(Default)]
struct Table {
    by_tokio_id: Map<u64, TaskId>,
    entries: Map<TaskId, Entry>,
    /// The task whose waker we are waking.
    fetching: Option<TaskId>,
}

#[derive(Default)]
pub(super) struct Tasks(Mutex<Table>);

impl Tasks {
    pub fn schedule(&self, run: &mut Run, runnable: Runnable) {
        let table = &mut *lock(&self.0);
        let task = *table
            .by_tokio_id
            .entry(runnable.id)
            .or_insert_with(|| spawn(run, TaskKind::Hosted, runnable.site));
        table.entries.entry(task).or_default().runnable = Some(runnable);
        if table.fetching != Some(task) {
            run.wake_task(task);
        }
    }

    /// The right to poll `task`. `wake` is to wake tokio's waker.
    pub fn fetch(&self, task: TaskId, wake: impl FnOnce(Waker)) -> Option<Runnable> {
        let mut table = lock(&self.0);
        let entry = table.entries.get_mut(&task)?;
        if let Some(runnable) = entry.runnable.take() {
            return Some(runnable);
        }
        let waker = entry.tokio_waker.take()?;
        table.fetching = Some(task);
        drop(table);
        wake(waker);
        let mut table = lock(&self.0);
        table.fetching = None;
        table.entries.get_mut(&task)?.runnable.take()
    }

    /// Tokio polls a task. False unless it is `stepping`.
    pub fn arrive(&self, stepping: TaskId, info: &mut TaskInfo, tokio_waker: &Waker) -> bool {
        let table = &mut *lock(&self.0);
        let is_stepping = table.by_tokio_id.get(&info.id) == Some(&stepping);
        if let Some(entry) = table.entries.get_mut(&stepping).filter(|_| is_stepping) {
            entry.tokio_waker.get_or_insert_with(|| tokio_waker.clone());
            info.state.get_or_insert_with(|| Box::new(Arc::clone(&entry.alive)));
        }
        is_stepping
    }

    /// After its step: forgets the task with tokio's `id` if it has ended, and tells whether it has.
    pub fn remove_if_ended(&self, id: u64, task: TaskId) -> bool {
        let mut table = lock(&self.0);
        let has_ended = Arc::strong_count(&table.entries[&task].alive) == 1;
        if has_ended {
            table.by_tokio_id.remove(&id);
            let entry = table.entries.remove(&task);
            drop((table, entry));
        }
        has_ended
    }

    pub fn clear(&self) {
        let table = std::mem::take(&mut *lock(&self.0));
        drop(table);
    }
}

/// Adds one of tokio's tasks or a thread, which has the line of its parent if its own is unknown.
pub(super) fn spawn(run: &mut Run, kind: TaskKind, site: Option<Site>) -> TaskId {
    let task = run.spawn(kind, None, site.unwrap_or(run.tasks[run.stepping.task()].site));
    if !site.is_some_and(is_users) {
        run.note_calls(Here::Spawn(run.lanes[run.lanes.last_of(task)].key.lane));
    }
    task
}

/// Cargo gives the compiler relative paths for the workspace's own crates, and for no others.
pub(super) fn is_users(site: Site) -> bool {
    std::path::Path::new(site.file()).is_relative()
}
