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

/// A kind of poll that the engine must know of.
#[derive(Clone, Copy)]
pub(crate) enum Polling {
    /// It is of one branch of a join.
    Branch,
    /// Its `Pending` is taken for an answer.
    ByHand,
}

impl Polling {
    /// Makes one poll of this kind.
    pub(crate) fn during<T>(self, poll: impl FnOnce() -> T) -> T {
        struct End(Polling);

        impl Drop for End {
            fn drop(&mut self) {
                self.0.tell(false);
            }
        }

        self.tell(true);
        let _end = End(self);
        poll()
    }

    fn tell(self, _is_entering: bool) {
        #[cfg(feature = "std")]
        match (self, hooks::engine()) {
            (Self::Branch, Some(engine)) => engine.runtimes().branches(_is_entering),
            (Self::ByHand, Some(engine)) => engine.runtimes().polls_by_hand(_is_entering),
            (_, None) => {}
        }
    }
}
