//! Turns a panic in the user's code into the failure of its run.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
};

use super::{
    current::current,
    join::{Ending, Join},
    panic_hook::{panic_message, place_of_panic},
    tasks::{Task, TaskKind},
};
use crate::model::{FailureKind, Fault, Place};

const NO_PLACE: &str = "the line given is where its task began. The panic's own is not known: it \
    came from `resume_unwind`, or another panic hook had replaced the harness's.";

const TOKIO_IS_MISSING: &str = "there is no reactor running";
const TURN_ON_TOKIO: &str = "this code needs a tokio runtime: turn on the `tokio` feature of \
    interleavings, and add `.tokio()` to the `Harness`";

/// Runs the user's code. A panic fails the run, and gives `None`.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(fail_with).ok()
}

#[cold]
fn fail_with(payload: Box<dyn Any + Send>) {
    let unwanted = current(|run| {
        let id = run.stepping.task();
        if run.config.allow_task_panics && run.tasks[id].kind == TaskKind::Spawned {
            return run.tasks.join(id).end(Ending::Panicked(payload));
        }
        run.fail(fault(panic_message(&*payload), &run.tasks[id]));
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
    let advice = message.contains(TOKIO_IS_MISSING).then_some(TURN_ON_TOKIO);
    let mut fault = Fault::at(FailureKind::Panic, [place.unwrap_or(origin)], message);
    fault.notes.extend(note);
    fault.notes.extend(unplaced.into_iter().chain(advice).map(str::to_owned));
    fault
}
