//! What `cargo interleavings` adds to futures-util. Outside a run, nothing changes.

#![allow(dead_code, unused_imports)]

// The command copies this module in from the protocol crate.
#[cfg(feature = "std")]
#[rustfmt::skip]
mod hooks;

#[cfg(feature = "std")]
pub(crate) use hooks::FutureEvent;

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

#[cfg(feature = "std")]
pub(crate) fn tell_of_future<T>(future: *const T, event: FutureEvent) {
    if let Some(engine) = hooks::engine() {
        engine.runtimes().future(future as usize, event);
    }
}

/// Lives during one poll of a `FuturesUnordered`.
#[cfg(feature = "std")]
pub(crate) struct InSet;

#[cfg(feature = "std")]
impl Drop for InSet {
    fn drop(&mut self) {
        if let Some(engine) = hooks::engine() {
            engine.runtimes().leaves_set();
        }
    }
}

/// Lives during one poll of a future in a `FuturesUnordered`.
#[cfg(feature = "std")]
pub(crate) struct InMember {
    future: *const (),
    outer: Option<usize>,
}

#[cfg(feature = "std")]
impl InMember {
    /// The future's `own` waker points to it.
    pub(crate) fn poll(outer: &std::task::Waker, own: &std::task::Waker) -> Self {
        tell_of_future(own.data(), FutureEvent::Polled);
        let outer = hooks::engine().and_then(|engine| engine.runtimes().enters_member(outer, own));
        Self { future: own.data(), outer }
    }
}

#[cfg(feature = "std")]
impl Drop for InMember {
    fn drop(&mut self) {
        if let Some(engine) = hooks::engine() {
            engine.runtimes().leaves_member(self.outer);
        }
        tell_of_future(self.future, FutureEvent::Left);
    }
}
