//! Keeps a wrap and the wraps inside it in one lane, since they are one thread of control.
//!
//! A lane holds one gate. So an outer gate moves to a spare lane while an inner one needs its own,
//! and moves back when that is free again.

use super::{ids::TaskId, lanes::LaneState, run::Run, wakers::Target};
use crate::model::LaneId;

/// What a gate keeps while it polls the future behind it.
pub(super) struct Nesting {
    /// The lane of the gate that encloses this one.
    enclosing: Option<LaneId>,
    was_last_lane_taken: bool,
}

impl Nesting {
    pub fn enter(run: &mut Run, lane: LaneId) -> Self {
        Self {
            enclosing: run.stepping.set_innermost_gate(Some(lane)),
            was_last_lane_taken: run.lanes.last_if_free(run.lanes[lane].owner).is_none(),
        }
    }

    /// Gives the lane that the gate is in now.
    pub fn leave(&self, run: &mut Run) -> Option<LaneId> {
        let lane = run.stepping.set_innermost_gate(self.enclosing)?;
        let may_move = self.was_last_lane_taken && run.lanes[lane].state == LaneState::Waiting;
        let Some(vacated) = run.lanes.last_if_free(run.lanes[lane].owner).filter(|_| may_move)
        else {
            return Some(lane);
        };
        move_gate(run, lane, vacated);
        run.lanes.free(lane);
        Some(vacated)
    }
}

/// Claims a lane for a new gate of `owner`'s.
#[inline(always)]
pub(super) fn claim_lane(run: &mut Run, owner: TaskId) -> LaneId {
    let must_move = |&outer: &LaneId| {
        let lane = &run.lanes[outer];
        (lane.owner, lane.state) == (owner, LaneState::Waiting)
            && run.lanes.last_if_free(owner).is_none()
    };
    let Some(outer) = run.stepping.innermost_gate().filter(must_move) else {
        return run.lanes.claim(owner);
    };
    let spare = run.lanes.claim_other(owner);
    move_gate(run, outer, spare);
    run.stepping.set_innermost_gate(Some(spare));
    outer
}

fn move_gate(run: &mut Run, from: LaneId, to: LaneId) {
    run.lanes.move_waiting_gate(from, to);
    if let Some(waker) = run.lanes[to].inner_waker {
        run.wakers.retarget(waker, Target::Lane(to));
    }
}
