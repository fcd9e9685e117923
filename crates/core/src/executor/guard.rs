//! Turns a panic in the user's code into the failure of its run.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
};

use super::{
    current::{current, in_run},
    join::{Ending, Join},
    panic_hook::{panic_message, place_of_panic},
    tasks::{Task, TaskKind},
};
use crate::model::{FailureKind, Fault, Place};

const NO_PLACE: &str = "the line given is where its task began. The panic's own is not known: it \
    came from `resume_unwind`, or another panic hook had replaced the harness's.";

/// Parts of tokio's panic messages.
const TOKIO_IS_MISSING: [&str; 2] = ["there is no reactor running", "`spawn_local` called from"];
const TURN_ON_TOKIO: &str = "this code needs a tokio runtime: turn on the `tokio` feature of \
    interleavings, and add `.tokio()` to the `Harness`";

/// Whether `message` is that of tokio's panic outside a runtime or a `LocalSet`.
pub fn lacks_tokio(message: &str) -> bool {
    TOKIO_IS_MISSING.iter().any(|part| message.contains(part))
}

/// Runs the user's code. A panic fails the run, and gives `None`.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(fail_with).ok()
}

#[cold]
fn fail_with(payload: Box<dyn Any + Send>) {
    if !in_run() {
        // The panic came while the run was borrowed, so the run is lost.
        panic::resume_unwind(payload);
    }
    let unwanted = current(|run| {
        let id = run.stepping.task();
        if run.config.allow_task_panics && run.tasks[id].kind == TaskKind::Spawned {
            return run.tasks.join(id).end(Ending::Panicked(payload));
        }
        let mut fault = fault(panic_message(&*payload), &run.tasks[id]);
        if run.host.is_none() && lacks_tokio(&fault.message) {
            fault.notes.push(TURN_ON_TOKIO.to_owned());
        }
        run.fail(fault);
        Join::Ended(Ending::Panicked(payload))
    });
    // Even a payload's destructor can panic.
    if let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| unwanted.dispose())) {
        std::mem::forget(second);
    }
}

fn fault(message: String, task: &Task) -> Fault {
    let (place, origin) = (place_of_panic(&message), Place::from(task.site));
    let note = match task.kind {
        TaskKind::Spawned => Some(format!("in the task spawned at {origin}")),
        TaskKind::Callback => Some(format!("in the callback from {origin}")),
        _ => None,
    };
    let unplaced = place.is_none().then_some(NO_PLACE);
    let mut fault = Fault::at(FailureKind::Panic, [place.unwrap_or(origin)], message);
    fault.notes.extend(note);
    fault.notes.extend(unplaced.map(str::to_owned));
    fault
}
