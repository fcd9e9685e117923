//! The numbers that identify runs, tasks and wakers.

use std::{
    num::NonZeroU64,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// A run's number. It is unique in the process, so that whatever is left from one run does nothing
/// in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunId(pub(super) NonZeroU64);

impl RunId {
    /// Ids come in blocks, so that jobs do not contend for the counter.
    const BLOCK: u64 = 1 << 16;

    pub(super) fn new_block() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(NEXT.fetch_add(Self::BLOCK, Relaxed)))
    }

    pub(super) fn next(self) -> Self {
        let is_last = self.0.get().is_multiple_of(Self::BLOCK);
        if is_last { Self::new_block() } else { Self(self.0.saturating_add(1)) }
    }
}

/// A task's number within one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TaskId(pub(super) u32);

impl TaskId {
    /// The test's body, which is every run's first task.
    pub const BODY: Self = Self(0);

    /// The task's number, as an index into a list of tasks.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The host's own name for one of its tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostTaskId(pub u64);

/// The number in a waker. No two runs use the same one, until millions have been used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Token(pub usize);

/// A token, counted from its run's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WakerId(pub u32);
