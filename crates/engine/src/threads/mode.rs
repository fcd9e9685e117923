//! Whose code a thread is running, which decides what becomes of its waits and atomic operations.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The engine's own code. Its clocks and its waits are real.
    Engine,
    /// A runtime's own work around a poll. It can block, but it is never stopped.
    Runtime,
    /// The test's code. Only the thread that holds the turn is stopped or sees virtual time.
    User,
}

thread_local!(static MODE: Cell<Mode> = const { Cell::new(Mode::User) });

impl Mode {
    pub fn current() -> Self {
        MODE.get()
    }

    /// Puts the thread in this mode from here on.
    pub fn set(self) {
        MODE.set(self);
    }

    /// No panic crosses the engine, so nothing has to undo this during unwinding.
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = MODE.replace(self);
        let value = work();
        MODE.set(outer);
        value
    }
}
