//! Fetches the memory of the next steps together, in a run too large for the caches.
//!
//! A step reads a lane, then its task, then the task's future. Among 100,000 tasks these are three
//! cache misses, of which each waits for the one before.

use super::Run;

/// Fewer lanes than this fit in a core's cache.
const MANY_LANES: usize = 4_096;
/// The steps between two fetches.
const BATCH: u64 = 16;
/// The front of a heap is only roughly in order, so this is several batches.
const LOOKAHEAD: usize = 63;

impl Run {
    /// Gives the number of steps after which to call it again.
    #[inline]
    pub(super) fn prefetch(&self) -> u64 {
        if self.lanes.len() < MANY_LANES {
            return MANY_LANES as u64;
        }
        self.prefetch_upcoming();
        BATCH
    }

    /// No read in a loop waits for another, so their misses overlap.
    #[inline(never)]
    fn prefetch_upcoming(&self) {
        let lanes = self.chooser.upcoming().take(LOOKAHEAD).map(|id| &self.lanes[id.index()]);
        let tasks = lanes.clone().map(|lane| &self.tasks[lane.owner.0 as usize]);
        lanes.for_each(fetch);
        tasks.clone().for_each(fetch);
        tasks.filter_map(|task| task.future.as_deref()).for_each(fetch);
    }
}

/// Asks for the first two cache lines of `value`. Safe code cannot read a future's bytes.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code)]
fn fetch<T: ?Sized>(value: &T) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

    let start = std::ptr::from_ref(value).cast::<i8>();
    for line in [start, start.wrapping_add(64)] {
        // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch<T: ?Sized>(_value: &T) {}
