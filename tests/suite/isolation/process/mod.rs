//! `Isolation::Process`. Each of these tests is started again by its own harness.

mod callers;
mod crashes;
mod orphans;
mod output;
mod parity;
mod sandbox;
mod select;
mod state;
mod timeouts;

use interleavings::{Harness, Isolation};

fn forking() -> Harness {
    crate::support::harness().isolation(Isolation::Process).runs(20)
}

/// Sends `signal` to the calling thread.
#[expect(unsafe_code)]
fn raise(signal: i32) {
    // SAFETY: it takes an integer.
    unsafe { libc::raise(signal) };
}
