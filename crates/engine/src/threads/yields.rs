//! What a run remembers of the yields at tokio's operations.

use std::task::Waker;

use interleavings_core::{
    executor::{Run, TaskId},
    model::{Action, Map, Set},
};

/// Tokio comes back to a `block_on` after 61 polls. Ours are shorter, since they are made to yield.
const LONGEST_SETTLING: u64 = 500;

#[derive(Default)]
pub struct Yields {
    /// How many the run has forced at each context.
    pub forced: Map<u64, u64>,
    /// The tasks whose last poll was made to yield.
    pub just_yielded: Set<TaskId>,
    /// The wakers of the futures that have been made to yield in each task's poll of a set.
    pub in_sets: Map<TaskId, Vec<Waker>>,
    /// The step at which the future in a `block_on` called `yield_now`, until that returns.
    pub settling_since: Option<u64>,
    /// The tasks that have called `yield_now` since then.
    pub deferred: Vec<Waker>,
}

impl Yields {
    /// Tasks that keep busy must not keep a `yield_now` waiting for good.
    pub fn end_long_settling(&self, run: &mut Run) {
        if self.settling_since.is_some_and(|since| run.steps() > since + LONGEST_SETTLING) {
            run.lanes.release_settlers(|lane| lane.action == Action::Yield);
        }
    }
}
