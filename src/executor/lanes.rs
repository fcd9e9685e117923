//! Lanes: the threads of control that strategies choose between.
//!
//! A lane holds one thing at a time: a gate, or its task's wake-up. Whatever needs a lane takes the
//! one that its task stepped last, if that is free. So a chain of wraps stays in one lane, and
//! wraps that are pending together, as under `join!`, get a lane each.

use std::task::Waker;

use super::{Run, TaskId, waker::WakerId};
use crate::{
    model::{Action, LaneId, LaneKey, Site, StepKey},
    strategy::Event,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LaneState {
    Free,
    /// Taken, with nothing to wait for yet.
    Claimed,
    /// Waits for a timer.
    Sleeping,
    /// Waits until nothing else is ready.
    Settling,
    /// Waits for the strategy to choose it.
    Ready,
    /// Chosen: its gate lets the next poll through.
    Open,
    /// Waits for the wrapped future to wake it.
    Waiting,
}

pub(super) struct Lane {
    pub owner: TaskId,
    pub state: LaneState,
    pub key: StepKey,
    /// Tells its present timer from those that it has withdrawn.
    pub ticket: u32,
    pub action: Action,
    pub site: Site,
    /// Where its task was spawned.
    pub origin: Site,
    /// What its gate was last polled with. `None` stands for the owner's own waker.
    pub waker: Option<Waker>,
    /// What the wrapped future is polled with.
    pub inner_waker: Option<WakerId>,
    pub tasks_spawned: u32,
    lanes_forked: u32,
    next_spare: Option<LaneId>,
}

impl Run {
    #[inline]
    pub(super) fn lane(&mut self, id: LaneId) -> &mut Lane {
        &mut self.lanes[id.index()]
    }

    #[inline(always)]
    pub(super) fn add_lane(&mut self, owner: TaskId, key: LaneKey, origin: Site) -> LaneId {
        self.lanes.push(Lane {
            owner,
            state: LaneState::Free,
            key: StepKey { lane: key, progress: 0 },
            ticket: 0,
            action: Action::Start,
            site: origin,
            origin,
            waker: None,
            inner_waker: None,
            tasks_spawned: 0,
            lanes_forked: 0,
            next_spare: None,
        });
        LaneId(self.lanes.len() as u32 - 1)
    }

    #[inline(always)]
    pub(super) fn claim_lane(&mut self, owner: TaskId) -> LaneId {
        let last = self.task(owner).lane;
        let lane = self.lane(last);
        if lane.state != LaneState::Free {
            return self.claim_other_lane(owner);
        }
        lane.state = LaneState::Claimed;
        last
    }

    /// Claims a lane other than the one that `owner` stepped last.
    pub(super) fn claim_other_lane(&mut self, owner: TaskId) -> LaneId {
        let id = if let Some(spare) = self.task(owner).spare {
            self.task(owner).spare = self.lane(spare).next_spare;
            spare
        } else {
            let last = self.task(owner).lane;
            let parent = self.lane(last);
            parent.lanes_forked += 1;
            // Counted apart from spawns, so that forks do not rename the tasks.
            let key = parent.key.lane.child(u64::from(parent.lanes_forked) << 32);
            let origin = parent.origin;
            self.add_lane(owner, key, origin)
        };
        self.lane(id).state = LaneState::Claimed;
        id
    }

    /// Makes `id` the lane that `owner` stepped last, in place of another.
    pub(super) fn switch_lane(&mut self, owner: TaskId, id: LaneId) {
        let last = std::mem::replace(&mut self.task(owner).lane, id);
        if self.lane(last).state == LaneState::Free {
            self.add_spare(last);
        }
    }

    /// The caller takes the lane's waker out, if it can have one.
    #[inline(always)]
    pub(super) fn free_lane(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id.index()];
        // It nearly always is the lane that is stepping.
        if id == self.stepping.lane && lane.state == LaneState::Open && lane.inner_waker.is_none() {
            lane.state = LaneState::Free;
        } else {
            self.free_any_lane(id);
        }
    }

    fn free_any_lane(&mut self, id: LaneId) {
        let lane = self.lane(id);
        let (owner, state) = (lane.owner, std::mem::replace(&mut lane.state, LaneState::Free));
        if let Some(waker) = lane.inner_waker.take() {
            self.wakers.hand_over(waker, owner);
        }
        match state {
            LaneState::Ready => self.chooser.withdraw(id),
            LaneState::Settling => self.settlers.retain(|&settler| settler != id),
            _ => {}
        }
        if self.task(owner).lane != id {
            self.add_spare(id);
        }
    }

    fn add_spare(&mut self, id: LaneId) {
        let owner = self.lane(id).owner;
        self.lane(id).next_spare = self.task(owner).spare.replace(id);
    }

    /// The one copy of the seeded strategy's inlined code.
    #[inline(never)]
    pub(super) fn make_ready(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id.index()];
        lane.state = LaneState::Ready;
        self.chooser.ready(|| Event {
            lane: id,
            key: lane.key,
            action: lane.action,
            site: lane.site,
            origin: lane.origin,
            follows_spawn: self.stepping.has_spawned && self.stepping.task == lane.owner,
        });
    }

    /// The future behind the lane's gate has woken.
    pub(super) fn wake_lane(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id.index()];
        if lane.state != LaneState::Waiting {
            return;
        }
        if self.stepping.is_ringing && self.stepping.task == lane.owner {
            // A gate inside this one has just opened. A second delay would add no order.
            lane.state = LaneState::Open;
            match lane.waker.take() {
                Some(waker) => self.stepping.to_ring.push(waker),
                None => self.stepping.is_woken = true,
            }
        } else {
            lane.action = Action::Request;
            self.make_ready(id);
        }
    }
}
