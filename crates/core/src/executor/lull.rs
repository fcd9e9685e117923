//! Waits for the other lanes to go as far as they can, even if they tick or spin for good.

use std::time::Duration;

use super::{lanes::LaneState, run::Run};
use crate::model::LaneId;

/// The step at which a lane's wait ends, however busy the run is.
pub(super) struct LullEnd {
    step: u64,
    lane: LaneId,
    /// Which of the lane's sleeps it ends.
    sleep: u32,
}

impl Run {
    pub(super) fn begin_lull(&mut self, lane: LaneId, until: Option<Duration>, steps: Option<u64>) {
        match until {
            Some(deadline) => self.clock.set_timer(lane, deadline, &mut self.lanes),
            None => self.lanes.settle(lane),
        }
        if let Some(steps) = steps {
            self.lull_ends.retain(|end| end.lane != lane);
            let (step, sleep) = (self.steps() + steps, self.lanes[lane].sleeps);
            self.lull_ends.push(LullEnd { step, lane, sleep });
            self.config.max_steps = self.config.max_steps.saturating_add(steps);
            self.next_check = self.next_check.min(step);
        }
    }

    /// Ends the lulls that are overdue, and gives the step at which the next one is.
    pub(super) fn end_long_lulls(&mut self) -> u64 {
        let steps = self.steps();
        for LullEnd { lane, sleep, .. } in self.lull_ends.extract_if(.., |end| end.step <= steps) {
            let is_waiting =
                matches!(self.lanes[lane].state, LaneState::Sleeping | LaneState::Settling);
            if is_waiting && self.lanes[lane].sleeps == sleep {
                self.lanes.wake_early(lane);
            }
        }
        self.lull_ends.iter().map(|end| end.step).min().unwrap_or(u64::MAX)
    }
}
