//! The futures of `spawn` and `defer` in the engine's runs.
//!
//! They need not be `Send`, while the engine's run moves from thread to thread. So each stays with
//! the thread that spawned it, and the engine holds only its number.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    task::{Context, Poll},
    thread::{self, ThreadId},
};

use futures::future::LocalBoxFuture;
use interleavings_core::model::Site;
use interleavings_protocol::hooks::{Foreign, Polled, Spawn};

use super::engine::{caught, library};

/// A task, whose output says whether its own code panicked.
pub(crate) type Task = LocalBoxFuture<'static, Polled>;

thread_local!(static TASKS: RefCell<Tasks> = RefCell::default());

#[derive(Default)]
struct Tasks {
    /// A task is taken out while it is polled, since it may spawn more.
    by_number: BTreeMap<u64, Task>,
    next_number: u64,
}

impl Drop for Tasks {
    /// The runtime that a destructor may need is gone by now, so a panic here is not the test's.
    fn drop(&mut self) {
        while let Some((_, task)) = self.by_number.pop_first() {
            let _ = caught(|| drop(task));
        }
    }
}

/// Adds `task` to the engine's run. Gives it back if the engine polls no tasks on this thread.
pub(super) fn spawn(kind: Spawn, site: Site, task: Task) -> Result<(), Task> {
    let next_number = TASKS.try_with(|tasks| tasks.borrow().next_number);
    let (Some(library), Ok(number)) = (library(), next_number) else { return Err(task) };
    let home = thread::current().id();
    let poll = move |cx: &mut Context<'_>| {
        caught(|| poll_task(home, number, cx)).unwrap_or(Polled::Panicked)
    };
    if !library.spawn(kind, site, Foreign::new(Box::new(poll))) {
        return Err(task);
    }
    TASKS.with_borrow_mut(|tasks| {
        tasks.next_number += 1;
        tasks.by_number.insert(number, task);
    });
    Ok(())
}

fn poll_task(home: ThreadId, number: u64, cx: &mut Context<'_>) -> Polled {
    assert_eq!(thread::current().id(), home, "a task from `spawn` was polled on another thread");
    let task = TASKS.with_borrow_mut(|tasks| tasks.by_number.remove(&number));
    let Some(mut task) = task else { return Polled::Ready };
    let Poll::Ready(end) = task.as_mut().poll(cx) else {
        TASKS.with_borrow_mut(|tasks| tasks.by_number.insert(number, task));
        return Polled::Pending;
    };
    end
}

/// Whether the engine polls tasks on this thread, as it does in the `block_on` of an edited tokio.
#[cfg(all(feature = "tokio", unix))]
pub(crate) fn polls_tasks_here() -> bool {
    spawn(Spawn::Future, std::panic::Location::caller(), Box::pin(async { Polled::Ready })).is_ok()
}

/// Takes the tasks that this thread still has, oldest first, so that they can be dropped.
#[cfg(all(feature = "tokio", unix))]
pub(crate) fn take_tasks() -> impl Iterator<Item = Task> {
    TASKS.with_borrow_mut(|tasks| std::mem::take(&mut tasks.by_number)).into_values()
}
