//! How code inside a run reaches it.
//!
//! No user code may run while the run is borrowed. That includes cloning, waking and dropping
//! another crate's waker, and dropping a future.

use std::{cell::Cell, mem::ManuallyDrop};

use super::{ids::RunId, run::Run};

thread_local! {
    /// Empty while the run is borrowed. It needs no destructor, which makes it quicker to reach.
    static CURRENT: Cell<Option<ManuallyDrop<Box<Run>>>> = const { Cell::new(None) };
}

/// Makes `run` this thread's run during `work`. A run that it is nested in is put aside.
pub(super) fn lend(run: Box<Run>, work: impl FnOnce()) -> Box<Run> {
    struct Outer(Option<ManuallyDrop<Box<Run>>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    let _outer = Outer(CURRENT.replace(Some(ManuallyDrop::new(run))));
    work();
    take_run()
}

pub(super) fn take_run() -> Box<Run> {
    ManuallyDrop::into_inner(CURRENT.take().expect("this thread holds the run"))
}

pub(super) fn put_run(run: Box<Run>) {
    CURRENT.set(Some(ManuallyDrop::new(run)));
}

/// `None` outside a run.
#[inline(always)]
pub(crate) fn with_run<T>(work: impl FnOnce(&mut Run) -> T) -> Option<T> {
    let mut run = CURRENT.take()?;
    let value = work(&mut run);
    CURRENT.replace(Some(run));
    Some(value)
}

/// `None` outside the run `id`, so that what is left from one run does nothing in another.
#[inline(always)]
pub(crate) fn with_run_of<T>(id: RunId, work: impl FnOnce(&mut Run) -> T) -> Option<T> {
    with_run(|run| (run.id == id).then(|| work(run)))?
}

pub(crate) fn in_run() -> bool {
    with_run(|_| ()).is_some()
}

/// For the public function `name`, which has no meaning outside a run.
#[track_caller]
#[inline]
pub(crate) fn require_run<T>(name: &str, work: impl FnOnce(&mut Run) -> T) -> T {
    match with_run(work) {
        Some(value) => value,
        None => panic!(
            "`interleavings::{name}` was used outside a run: it works only in the body of \
             `interleavings::test` or of a `Harness`, on the thread that runs that body"
        ),
    }
}

/// For the executor and its hosts, which only work while there is a run.
#[inline(always)]
pub(crate) fn current<T>(work: impl FnOnce(&mut Run) -> T) -> T {
    with_run(work).expect("the executor has lent its run to this thread")
}
