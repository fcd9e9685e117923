//! Which atomic operations a run must look at. Most runs can let most of them pass.
//!
//! An operation's context takes a walk up the stack to find. Its first bits are a *hint* that takes
//! none, and each thread keeps the set of the hints that matter.

use std::cell::Cell;

use interleavings_core::{
    executor::RunRequest,
    model::{Forced, Set, mix},
    source::Frame,
};

use super::stretch::Stretch;

const HINT_BITS: u32 = u128::BITS.ilog2();
const CALL_BITS: u32 = Forced::CONTEXT_BITS - HINT_BITS;

thread_local!(static HINTS: Cell<u128> = const { Cell::new(0) });

/// A place in the test's code, of which only the hint is known so far.
#[derive(Clone, Copy)]
pub struct Whereabouts {
    frame: Frame,
    stack_base: usize,
    /// A hash of the task's origin, of the depth of the stack, and of how the code acts.
    hash: u64,
}

impl Whereabouts {
    /// The place of the caller's call, at which the thread acts as `how` says.
    #[inline(always)]
    pub fn here(stretch: &Stretch, how: u64) -> Self {
        let (frame, stack_base) = (Frame::here(), stretch.stack_base);
        let hash = mix(stretch.origin, (frame.depth_from(stack_base) as u64) << 16 | how);
        Self { frame, stack_base, hash }
    }

    /// Whether this thread's run may have to look here.
    #[inline]
    pub fn may_be_watched(self) -> bool {
        HINTS.get() >> self.hint() & 1 == 1
    }

    /// A hash that stands for the task and for the calls that have led here, in every run.
    pub fn context(self) -> u64 {
        let calls = mix(self.hash, self.frame.calls_from(self.stack_base));
        self.hint() << CALL_BITS | calls >> (u64::BITS - CALL_BITS)
    }

    fn hint(self) -> u64 {
        self.hash >> (u64::BITS - HINT_BITS)
    }
}

/// The contexts that a run puts to its chooser.
pub struct Watch {
    contexts: Set<u64>,
    hints: u128,
}

impl Watch {
    /// A run that `is_surveyed` looks at every operation. A traced one names the contested ones, and
    /// says where each could have been stopped.
    pub fn new(request: &RunRequest, is_surveyed: bool) -> Self {
        let mut contexts = Set::from_iter(request.plan().stop_contexts());
        if let Some(briefing) = request.briefing.as_ref().filter(|_| request.traced_polls.is_some())
        {
            contexts.extend(&briefing.learned.contested);
        }
        let hint_of = |context: &u64| 1_u128.unbounded_shl((context >> CALL_BITS) as u32);
        let hints = contexts.iter().map(hint_of).fold(0, |hints, hint| hints | hint);
        Self { contexts, hints: if is_surveyed { u128::MAX } else { hints } }
    }

    pub fn contains(&self, context: u64) -> bool {
        self.contexts.contains(&context)
    }

    /// Has this thread go by this watch.
    pub fn keep(&self) {
        HINTS.set(self.hints);
    }

    /// Whether this thread's run may be one that is surveyed.
    pub fn may_see_all() -> bool {
        HINTS.get() == u128::MAX
    }
}
