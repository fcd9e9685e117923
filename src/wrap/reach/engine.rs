//! Finds the engine's hooks, and keeps panics from crossing them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    thread,
};

use interleavings_protocol::hooks::{self, Library};

/// The engine's hooks, if `cargo interleavings` has linked it to this program.
pub(crate) fn library() -> Option<&'static dyn Library> {
    hooks::engine().map(|engine| engine.library())
}

/// Does `work` outside the engine's run, if this thread is in one.
pub(crate) fn apart<T>(work: impl FnOnce() -> T) -> T {
    through(|library, work| library.apart(work), work)
}

/// Does the library's own `work`, in which the engine neither stops a thread nor looks for races.
pub(crate) fn as_library<T>(work: impl FnOnce() -> T) -> T {
    through(|library, work| library.run_as(false, work), work)
}

/// Calls the user's code from such work.
pub(crate) fn as_user<T>(work: impl FnOnce() -> T) -> T {
    through(|library, work| library.run_as(true, work), work)
}

fn through<T>(hook: fn(&dyn Library, &mut dyn FnMut()), work: impl FnOnce() -> T) -> T {
    let Some(library) = library() else { return work() };
    let (mut work, mut outcome) = (Some(work), None);
    hook(library, &mut || outcome = work.take().map(caught));
    resumed(outcome)
}

/// Does `work` for the engine, whose own std could not catch a panic of ours.
pub(super) fn caught<T>(work: impl FnOnce() -> T) -> thread::Result<T> {
    catch_unwind(AssertUnwindSafe(work))
}

/// Gives the value of work that was [`caught`], or goes on with its panic.
pub(super) fn resumed<T>(outcome: Option<thread::Result<T>>) -> T {
    outcome.expect("the engine has called back").unwrap_or_else(|panic| resume_unwind(panic))
}
