//! Whose code a thread is running, which decides what its clock reads and its waits do.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// Ours, or nothing to do with a run. Time and waits are real.
    Off,
    /// Tokio's timers and sockets, between steps.
    Driver,
    /// Tokio's bookkeeping around a task's poll.
    Bookkeeping,
    /// A task's poll, which may be stopped.
    Poll,
    /// A thread or a blocking job that the test has started.
    Thread,
}

thread_local!(static MODE: Cell<Mode> = const { Cell::new(Mode::Off) });

impl Mode {
    pub fn current() -> Self {
        MODE.get()
    }

    /// Whether the thread holds the run.
    pub fn is_stepping(self) -> bool {
        matches!(self, Self::Driver | Self::Bookkeeping | Self::Poll)
    }

    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Mode);

        impl Drop for Restore {
            fn drop(&mut self) {
                MODE.set(self.0);
            }
        }

        let _restore = Restore(MODE.replace(self));
        work()
    }
}

/// For a harness that is called inside a run: its threads and its limits are real ones.
pub(crate) fn apart_from_any_run<T>(work: impl FnOnce() -> T) -> T {
    Mode::Off.during(work)
}
