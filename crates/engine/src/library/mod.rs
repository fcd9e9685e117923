//! Lets the library's wrappers join a run, and makes the runs of `Harness::tokio`.

mod block_on;
mod gate;
mod harness;
mod hooks;
mod tasks;

pub use hooks::LibraryHooks;
