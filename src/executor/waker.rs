//! A waker is only a number, so it costs nothing to make, clone or drop, and it cannot dangle.
//! On the run's thread it acts at once, and from anywhere else it goes through the run's inbox.

use std::{
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::{
    current::with_run,
    ids::{TaskId, Token, WakerId},
    inbox,
    run::Run,
};

static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|data| RawWaker::new(data, &VTABLE), wake, wake, drop);

fn wake(data: *const ()) {
    let token = Token(data.addr());
    if with_run(|run| run.wake(token)) != Some(true) {
        inbox::post(token);
    }
}

/// The waker `id`, for a poll of `task` or of something in it.
#[expect(unsafe_code, reason = "an `Arc` would put two atomic operations into every await")]
pub(super) fn make(run: &Run, id: WakerId, task: TaskId) -> Waker {
    // SAFETY: nothing in the vtable reads through the pointer, and all of it is thread-safe.
    let waker = unsafe { Waker::new(ptr::without_provenance(run.wakers.token(id).0), &VTABLE) };
    match &run.tracer {
        Some(tracer) => tracer.trace(task, waker),
        None => waker,
    }
}

/// A task's own waker. Cloning the step's would look like an await to the tracer.
pub(crate) fn waker_of(run: &Run, task: TaskId) -> Waker {
    make(run, run.tasks[task].waker, task)
}
