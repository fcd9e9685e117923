//! The panics of tokio's tasks, which tokio catches before we can.

use std::{hash::BuildHasher, iter};

use interleavings_core::{
    executor::{HostTaskId, Watch, current, take_host_panic},
    model::{Fault, Set},
};

/// Gives a function that has a thread's panics noted as this run's.
pub(super) fn watcher() -> impl Fn() -> Watch + Send + Sync + 'static {
    let (shows_panics, seed) = current(|run| (run.config.shows_panics, run.data.seed()));
    // Tokio keeps the number in an id private, and our hash of one number loses none of it.
    let task = || Some(HostTaskId(Set::<()>::default().hasher().hash_one(tokio::task::try_id()?)));
    move || Watch::begin(shows_panics, seed, task)
}

/// Fails the run with this thread's panics, and then with those from `elsewhere`.
pub(super) fn fail_with(elsewhere: Vec<Fault>) {
    let note = "in one of tokio's tasks. If the code handles this panic, use `allow_task_panics`.";
    for mut fault in iter::from_fn(take_host_panic).chain(elsewhere) {
        fault.notes.push(note.to_owned());
        current(|run| (!run.config.allow_task_panics).then(|| run.fail(fault)));
    }
}
