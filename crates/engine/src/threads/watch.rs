//! Which atomic operations a run must look at. Most runs can let most of them pass.
//!
//! An operation's context takes a walk up the stack to find. Its first bits are a *hint* that takes
//! none, and each thread keeps the set of the hints that matter.

use std::cell::Cell;

use interleavings_core::{
    executor::{Run, RunRequest},
    model::{Forced, Set, mix},
    source::Frame,
};

use super::stretch::Stretch;

const HINT_BITS: u32 = 10;
const CALL_BITS: u32 = Forced::CONTEXT_BITS - HINT_BITS;

/// A bit for each hint.
type Hints = [u64; (1 << HINT_BITS) / 64];
const NO_HINTS: Hints = [0; (1 << HINT_BITS) / 64];

thread_local! {
    static HINTS: Cell<Hints> = const { Cell::new(NO_HINTS) };
    static IS_SURVEYED: Cell<bool> = const { Cell::new(false) };
}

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
        let hint = self.hint() as usize;
        let word = HINTS.with(|hints| (hints as &Cell<[u64]>).as_slice_of_cells()[hint / 64].get());
        word >> (hint % 64) & 1 == 1
    }

    /// A hash that stands for the task and for the calls that have led here, in every run.
    pub fn context(self) -> u64 {
        self.context_of(self.frame.calls_from(self.stack_base))
    }

    /// The same, given a hash of those `calls`.
    pub fn context_of(self, calls: u64) -> u64 {
        self.hint() << CALL_BITS | mix(self.hash, calls) >> (u64::BITS - CALL_BITS)
    }

    fn hint(self) -> u64 {
        self.hash >> (u64::BITS - HINT_BITS)
    }
}

/// The contexts that a run puts to its chooser.
pub struct Watch {
    contexts: Set<u64>,
    hints: Hints,
    is_surveyed: bool,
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
        let mut hints = if is_surveyed { NO_HINTS.map(|_| u64::MAX) } else { NO_HINTS };
        for hint in contexts.iter().map(|context| (context >> CALL_BITS) as usize) {
            hints.get_mut(hint / 64).into_iter().for_each(|word| *word |= 1 << (hint % 64));
        }
        Self { contexts, hints, is_surveyed }
    }

    pub fn contains(&self, context: u64) -> bool {
        self.contexts.contains(&context)
    }

    /// Has this thread go by this watch. While `run` is off the record, it looks at nothing.
    pub fn keep(&self, run: &Run) {
        HINTS.set(if run.is_off_record() { NO_HINTS } else { self.hints });
        IS_SURVEYED.set(self.is_surveyed);
    }

    /// Whether this thread's run may be one that is surveyed.
    #[inline]
    pub fn may_be_surveyed() -> bool {
        IS_SURVEYED.get()
    }
}
