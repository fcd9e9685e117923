//! What a traced run is told of, as the code comes to it.

use super::{drops::TaskEnding, ids::TaskId};
use crate::model::{LaneKey, Site, StepKey};

/// What the code that is running is about to do, or has just done.
#[derive(Clone, Copy, Debug)]
pub enum Here {
    /// The code touches memory that another task may share.
    Touch {
        /// The address of the memory.
        address: usize,
        /// Whether the code writes there.
        is_write: bool,
        /// Whether it may only be cloning or dropping an `Arc`.
        may_count_references: bool,
    },
    /// The code wakes or aborts this task.
    Ask(TaskId),
    /// The timeout from this line has fired.
    Timeout(Site),
    /// The future that has just been polled is to be dropped, by the choice made at this line.
    Cancel(Site),
    /// The code has found a connection closed or reset.
    Disconnect,
    /// The future of the stepping task is dropped.
    EndOfTask(TaskEnding),
    /// The code does something else that another task could notice.
    Act,
    /// The code has passed a place to stop, and is about to do such a thing.
    Gap,
    /// A branch of a `select!` has been polled, and waits.
    BranchWaits {
        /// The line of the `select!`.
        select: Site,
        /// The branch's number in the `select!`.
        index: usize,
    },
    /// A branch of a `select!` has won, and the others are about to be dropped.
    BranchWins {
        /// The line of the `select!`.
        select: Site,
        /// The branch's number in the `select!`.
        index: usize,
        /// The line of the branch.
        line: u32,
    },
    /// The code has just made a choice.
    Choice,
    /// The code has spawned the task with this first lane, at a line of another crate's.
    Spawn(LaneKey),
    /// The code's poll has been put off to this step.
    Postponed(StepKey),
}
