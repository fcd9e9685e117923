//! All that the executor knows of what a run lives in.

use std::{task::Poll, time::Duration};

use super::ids::TaskId;
use crate::model::LaneKey;

/// What the loop asks of a host. The run is not borrowed meanwhile.
pub trait Host {
    /// Makes a poll of a task whose future the executor keeps.
    #[inline]
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
        poll()
    }

    /// Makes the step of a task whose future the host keeps.
    fn poll_hosted(&self) -> Poll<()> {
        Poll::Ready(())
    }

    /// Lets the host catch up with what a step has done.
    fn after_step(&self) {}

    /// Moves the clock, although something is ready.
    fn creep(&self, by: Duration);

    /// Moves the clock towards the next timer. False if there is none.
    fn pass_time(&self) -> bool;
}

/// What the run asks of a host that has a clock and tasks of its own, while the run is borrowed.
pub trait HostState {
    /// The time since the run began, by the host's clock.
    fn now(&self) -> Duration;

    /// The longest delay up to `latency` that the host's timers can give.
    fn round_down(&self, latency: Duration) -> Duration;

    /// The host's task whose code is running, if that may not be the one that is stepping. `adopt`
    /// adds a task that the run has not met.
    fn caller(&self, adopt: &mut dyn FnMut(LaneKey) -> TaskId) -> Option<TaskId>;

    /// A sentence on those of the host's live tasks that a hang's report cannot list.
    fn describe_unlisted_tasks(&self) -> Option<String>;
}
