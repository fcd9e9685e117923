//! Ends the waits for other lanes to go as far as they can, if those tick or spin for good.

use super::lanes::{LaneState, Lanes};
use crate::model::LaneId;

/// The step at which a lane's wait ends, however busy the run is.
struct End {
    step: u64,
    lane: LaneId,
    /// Which of the lane's sleeps it ends.
    sleep: u32,
}

#[derive(Default)]
pub(super) struct Lulls(Vec<End>);

impl Lulls {
    /// Has the sleep or the `settle` that `lane` has just begun end at `step`, at the latest.
    pub fn add(&mut self, lane: LaneId, step: u64, lanes: &Lanes) {
        self.0.retain(|end| end.lane != lane);
        self.0.push(End { step, lane, sleep: lanes[lane].sleeps });
    }

    /// Ends those that are overdue after so many `steps`, and gives the step at which the next is.
    pub fn end_overdue(&mut self, steps: u64, lanes: &mut Lanes) -> u64 {
        for End { lane, sleep, .. } in self.0.extract_if(.., |end| end.step <= steps) {
            let is_waiting = matches!(lanes[lane].state, LaneState::Sleeping | LaneState::Settling);
            if is_waiting && lanes[lane].sleeps == sleep {
                lanes.wake_early(lane);
            }
        }
        self.0.iter().map(|end| end.step).min().unwrap_or(u64::MAX)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
