//! Takes backtraces.

use std::{cell::Cell, hint::black_box, ptr};

use super::frames::WITHIN_A_PAGE;
use crate::model::mix;

/// Deeper stacks lose their outer frames.
const MAX_FRAMES: usize = 1_000;

thread_local!(static CUT: Cell<usize> = const { Cell::new(usize::MAX) });

/// Return addresses, innermost first. They are quick to take, and slow to turn into lines.
pub struct Stack(pub(super) Vec<usize>);

impl Stack {
    /// The calls that have led here.
    pub fn here() -> Self {
        let mut addresses = Vec::new();
        backtrace::trace(|frame| {
            let is_inside = frame.sp().addr() < CUT.get();
            addresses.extend(is_inside.then(|| frame.ip().addr()));
            is_inside && addresses.len() < MAX_FRAMES
        });
        Self(addresses)
    }

    /// A hash of the calls, which is the same in every process. It is slower to come by than that of
    /// a [`Frame`](super::Frame), but it holds for code in C too.
    pub fn digest(&self) -> u64 {
        self.0.iter().fold(0, |hash, address| mix(hash, (address & WITHIN_A_PAGE) as u64))
    }
}

/// Has this thread's backtraces leave out the calls that had begun at a [`stack_position`].
///
/// A task that is polled inside the test's `block_on` has not been called by the test.
pub fn cut_stacks_at(position: usize) {
    CUT.set(position);
}

/// An address just past the caller's frame. Deeper calls have lower ones.
#[inline(never)]
pub fn stack_position() -> usize {
    let marker = 0_u8;
    ptr::from_ref(black_box(&marker)).addr()
}
