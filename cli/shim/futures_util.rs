//! What `cargo interleavings` adds to futures-util. Outside a run, nothing changes.

#![allow(dead_code, unused_imports)]

// The command copies this module in from the protocol crate.
#[cfg(feature = "std")]
#[rustfmt::skip]
mod hooks;

/// A hasher that is seeded as a `HashMap`'s is, and so follows the run's seed.
#[cfg(feature = "std")]
pub(crate) fn new_seeded_hasher() -> std::collections::hash_map::DefaultHasher {
    use std::{collections::hash_map::RandomState, hash::BuildHasher};

    if let Some(engine) = hooks::engine() {
        engine.runtimes().overlaps();
    }
    RandomState::new().build_hasher()
}

/// Makes one poll of a branch of a join.
pub(crate) fn as_branch<T>(poll: impl FnOnce() -> T) -> T {
    struct Branch;

    impl Drop for Branch {
        fn drop(&mut self) {
            tell_of_branch(false);
        }
    }

    tell_of_branch(true);
    let _branch = Branch;
    poll()
}

fn tell_of_branch(_is_entering: bool) {
    #[cfg(feature = "std")]
    if let Some(engine) = hooks::engine() {
        engine.runtimes().branches(_is_entering);
    }
}
