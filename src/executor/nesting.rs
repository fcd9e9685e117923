//! Keeps a wrap and the wraps inside it in one lane, since they are one thread of control.
//!
//! A lane holds one gate. So an outer gate moves to a spare lane while an inner one needs its own,
//! and moves back when that is free again.

use super::{Run, TaskId, lanes::LaneState};
use crate::model::LaneId;

/// What a gate keeps while it polls the future behind it.
pub(super) struct Nesting {
    /// The lane of the next gate out.
    enclosing: Option<LaneId>,
    was_last_lane_taken: bool,
}

impl Run {
    pub(super) fn enter_gate(&mut self, lane: LaneId) -> Nesting {
        let owner = self.lane(lane).owner;
        Nesting {
            enclosing: self.stepping.innermost_gate.replace(lane),
            was_last_lane_taken: self.free_last_lane(owner).is_none(),
        }
    }

    /// Gives the lane that the gate is in now.
    pub(super) fn leave_gate(&mut self, nesting: &Nesting) -> Option<LaneId> {
        let lane = std::mem::replace(&mut self.stepping.innermost_gate, nesting.enclosing)?;
        let (owner, state) = (self.lane(lane).owner, self.lane(lane).state);
        match self.free_last_lane(owner) {
            Some(vacated) if nesting.was_last_lane_taken && state == LaneState::Waiting => {
                self.move_waiting_gate(lane, vacated);
                self.free_lane(lane);
                Some(vacated)
            }
            _ => Some(lane),
        }
    }

    /// Claims a lane for a new gate of `owner`'s.
    #[inline]
    pub(super) fn claim_lane_for_gate(&mut self, owner: TaskId) -> LaneId {
        let Some(outer) = self.stepping.innermost_gate else { return self.claim_lane(owner) };
        let can_move =
            self.lane(outer).owner == owner && self.lane(outer).state == LaneState::Waiting;
        if !can_move || self.free_last_lane(owner).is_some() {
            return self.claim_lane(owner);
        }
        let spare = self.claim_other_lane(owner);
        self.move_waiting_gate(outer, spare);
        self.stepping.innermost_gate = Some(spare);
        outer
    }

    /// The lane that `owner` stepped last, if it is free.
    fn free_last_lane(&mut self, owner: TaskId) -> Option<LaneId> {
        let last = self.task(owner).lane;
        (self.lane(last).state == LaneState::Free).then_some(last)
    }

    /// Leaves `from` claimed.
    fn move_waiting_gate(&mut self, from: LaneId, to: LaneId) {
        let lanes = self.lanes.get_disjoint_mut([from.index(), to.index()]);
        let [old, new] = lanes.expect("they are two lanes of this run");
        (old.state, new.state, new.site) = (LaneState::Claimed, LaneState::Waiting, old.site);
        std::mem::swap(&mut old.waker, &mut new.waker);
        new.inner_waker = old.inner_waker.take();
        if let Some(waker) = new.inner_waker {
            self.wakers.move_to_lane(waker, to);
        }
        match self.labels.remove(&from) {
            Some(label) => self.labels.insert(to, label),
            None => self.labels.remove(&to),
        };
    }
}
