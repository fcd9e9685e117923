//! How code inside a run reaches that run.
//!
//! No user code may run while the run is borrowed. That includes cloning, waking and dropping
//! another crate's waker, and dropping a future.

use std::{cell::Cell, mem::ManuallyDrop, thread};

use super::{ids::RunId, run::Run};

thread_local! {
    /// This thread's run, which is taken out while it is borrowed. The cell needs no destructor,
    /// which makes it quicker to reach.
    static CURRENT: Cell<Option<ManuallyDrop<Box<Run>>>> = const { Cell::new(None) };
/// Tells a run that is borrowed from no run at all.
static HAS_RUN: Cell<bool> = const { Cell::new(false) };
}

/// Makes `run` this thread's run during `work`. A run that it is nested in is put aside.
pub(super) fn lend(run: Box<Run>, work: impl FnOnce()) -> Box<Run> {
    struct Outer(Option<ManuallyDrop<Box<Run>>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            HAS_RUN.set(self.0.is_some());
            CURRENT.set(self.0.take());
        }
    }

    let _outer = Outer(CURRENT.replace(Some(ManuallyDrop::new(run))));
    HAS_RUN.set(true);
    work();
    take_run()
}

pub(super) fn take_run() -> Box<Run> {
    HAS_RUN.set(false);
    ManuallyDrop::into_inner(CURRENT.take().expect("this thread holds the run"))
}

pub(super) fn put_run(run: Box<Run>) {
    HAS_RUN.set(true);
    CURRENT.set(Some(ManuallyDrop::new(run)));
}

/// Lends this thread's run to `work`. Gives `None` outside a run.
///
/// # Panics
///
/// If the run is borrowed already, since the work would otherwise be lost without a word.
#[inline(always)]
pub fn with_run<T>(work: impl FnOnce(&mut Run) -> T) -> Option<T> {
    let Some(mut run) = CURRENT.take() else {
        refuse_second_borrow();
        return None;
    };
    let value = work(&mut run);
    CURRENT.replace(Some(run));
    Some(value)
}

/// A panic during a borrow loses the run, and the destructors that follow find none.
#[cold]
fn refuse_second_borrow() {
    assert!(!HAS_RUN.get() || thread::panicking(), "the run was reached while it was borrowed");
}

/// Whether this thread has a run that is not borrowed. This is for code that can interrupt a borrow,
/// as a signal handler or an allocator can.
pub fn is_run_at_hand() -> bool {
    let run = CURRENT.take();
    let is_there = run.is_some();
    CURRENT.set(run);
    is_there
}

/// Lends the run `id` to `work`. Gives `None` in any other, so that what is left from one run does
/// nothing in the next.
#[inline(always)]
pub fn with_run_of<T>(id: RunId, work: impl FnOnce(&mut Run) -> T) -> Option<T> {
    with_run(|run| (run.id == id).then(|| work(run)))?
}

/// Whether this thread has a run. Like [`with_run`], this panics if the run is borrowed.
#[inline]
pub fn in_run() -> bool {
    with_run(|_| ()).is_some()
}

/// Lends this thread's run to `work`, and panics if there is none. The executor and its hosts use
/// this, since they work only during a run.
#[inline(always)]
pub fn current<T>(work: impl FnOnce(&mut Run) -> T) -> T {
    with_run(work).expect("the executor has lent its run to this thread")
}

#[cfg(test)]
mod tests {
    use std::panic::Location;

    use super::*;
    use crate::executor::config::{RunConfig, RunKind};

    #[test]
    #[should_panic = "the run was reached while it was borrowed"]
    fn a_second_borrow_is_not_taken_for_no_run() {
        let config = RunConfig::new(Location::caller(), RunKind::Library);
        lend(Box::new(Run::new(config, Default::default())), || {
            with_run(|_| with_run(|_| ()));
        });
    }
}
