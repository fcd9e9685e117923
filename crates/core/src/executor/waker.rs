//! A waker is only a number, so it costs nothing to make, clone or drop, and it cannot dangle.
//! On the run's thread it acts at once, and from anywhere else it goes through the run's inbox.

use std::{
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::{
    config::RunKind,
    current::with_run,
    ids::{TaskId, Token, WakerId},
    inbox,
    run::Run,
};

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, drop);

fn clone(data: *const ()) -> RawWaker {
    RawWaker::new(data, &VTABLE)
}

/// Under the engine, atomic operations are choices, and a traced run must make the same ones as any
/// other. So there a clone never passes `will_wake`, as a traced waker's does not.
static UNLIKE_ITS_CLONES: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, |_| ());

fn wake(data: *const ()) {
    let token = Token(data.addr());
    if with_run(|run| run.wake(token)) != Some(true) {
        inbox::post(token);
    }
}

#[expect(unsafe_code, reason = "an `Arc` would put two atomic operations into every await")]
#[inline]
pub(super) fn untraced(run: &Run, id: WakerId) -> Waker {
    let vtable = if run.config.kind == RunKind::Library { &VTABLE } else { &UNLIKE_ITS_CLONES };
    // SAFETY: nothing in the vtable reads through the pointer, and all of it is thread-safe.
    unsafe { Waker::new(ptr::without_provenance(run.wakers.token(id).0), vtable) }
}

/// The waker `id`, for a poll of `task` or of something in it.
pub(super) fn make(run: &Run, id: WakerId, task: TaskId) -> Waker {
    let waker = untraced(run, id);
    match &run.tracer {
        Some(tracer) => tracer.trace(task, waker),
        None => waker,
    }
}

/// Drops `waker`, which for an untraced one needs no call through the vtable.
#[inline]
pub(super) fn discard(waker: Waker) {
    if ptr::eq(waker.vtable(), &VTABLE) {
        std::mem::forget(waker);
    }
}

/// A task's own waker. Cloning the step's would look like an await to the tracer.
pub fn waker_of(run: &Run, task: TaskId) -> Waker {
    make(run, run.tasks[task].waker, task)
}
