//! The places at which the tasks of a traced run wait.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{
    model::{Call, Chain, End, Place},
    source::{Stack, UserFrames},
};

/// An await this few lines after a wrapper is taken to be in the same function.
const LONGEST_EXPRESSION: u32 = 10;

/// The line and the kind of one of the library's wrappers.
pub(super) struct Wrapper {
    pub place: Place,
    pub end: End,
}

/// Where a task stopped, or gave its waker away.
pub(super) struct Wait {
    stack: Stack,
    pub wrapper: Option<Wrapper>,
    was_woken: AtomicBool,
}

impl Wait {
    pub fn here(wrapper: Option<Wrapper>) -> Self {
        Self { stack: Stack::here(), wrapper, was_woken: AtomicBool::new(false) }
    }

    pub fn note_wake(&self) {
        self.was_woken.store(true, Relaxed);
    }

    /// Whether the waker that was given away here has been woken.
    pub fn was_woken(&self) -> bool {
        self.was_woken.load(Relaxed)
    }

    pub fn chain(&self, frames: &UserFrames) -> Option<Chain> {
        let chain = frames.chain(&self.stack);
        let Some(Wrapper { place, end }) = &self.wrapper else { return chain };
        // Without debug info, the wrapper's own line is still known.
        let mut chain = Chain { end: *end, ..chain.unwrap_or_else(|| place.clone().into()) };
        // A wrapper need not be awaited where it is made.
        if chain.own_places().all(|own| own != place) {
            let awaited = chain.lead();
            let lines_on = awaited.place.line.checked_sub(place.line);
            let is_near = awaited.place.file == place.file
                && lines_on.is_some_and(|lines| lines <= LONGEST_EXPRESSION);
            let function = if is_near { awaited.function.clone() } else { String::new() };
            chain.calls.insert(chain.lead, Call { function, ..place.clone().into() });
        }
        Some(chain)
    }
}
