//! Takes backtraces.

use std::{cell::Cell, hint::black_box, ptr};

use super::frames::WITHIN_A_PAGE;
use crate::model::mix;

/// Deeper stacks lose their outer frames.
const MAX_FRAMES: usize = 1_000;

thread_local!(static CUT: Cell<StackCut> = const { Cell::new(StackCut::NONE) });

/// Where the code that is running began, on its thread's stack.
#[derive(Clone, Copy)]
pub struct StackCut {
    /// A [`stack_position`] from then.
    pub position: usize,
    /// Whether the earlier calls wait for this code, as those of a `block_on` do. A task that is
    /// polled meanwhile has not been called by them.
    pub is_called: bool,
}

impl StackCut {
    /// The code is all that its thread runs.
    pub const NONE: Self = Self { position: usize::MAX, is_called: false };

    /// Has this thread's backtraces go by it.
    pub fn apply(self) {
        CUT.set(self);
    }
}

/// Return addresses, innermost first. They are quick to take, and slow to turn into lines.
pub struct Stack {
    pub(super) addresses: Vec<usize>,
    /// How many of them are inside the cut. The others are its callers.
    pub(super) inside: usize,
}

impl Stack {
    /// The calls that have led here.
    pub fn here() -> Self {
        let (mut addresses, mut inside, cut) = (Vec::new(), 0, CUT.get());
        backtrace::trace(|frame| {
            let is_inside = frame.sp().addr() < cut.position;
            let is_wanted = is_inside || cut.is_called;
            addresses.extend(is_wanted.then(|| frame.ip().addr()));
            inside += usize::from(is_inside);
            is_wanted && addresses.len() < MAX_FRAMES
        });
        Self { addresses, inside }
    }

    /// A hash of the calls, which is the same in every process. It is slower to come by than that of
    /// a [`Frame`](super::Frame), but it holds for code in C too.
    pub fn digest(&self) -> u64 {
        self.addresses.iter().fold(0, |hash, address| mix(hash, (address & WITHIN_A_PAGE) as u64))
    }
}

/// An address just past the caller's frame. Deeper calls have lower ones.
#[inline(never)]
pub fn stack_position() -> usize {
    let marker = 0_u8;
    ptr::from_ref(black_box(&marker)).addr()
}
