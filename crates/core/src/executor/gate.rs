//! A gate holds a future up until the strategy lets it through. Every wrapper is made of gates.

use std::task::{Context, Poll, Waker};

use super::{
    current::{with_run, with_run_of},
    ids::RunId,
    lanes::LaneState,
    nesting::{self, Nesting},
    run::Run,
    stop::{Passage, Stop},
    waker,
    wakers::Target,
};
use crate::model::{Action, LaneId, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Claim {
    run: RunId,
    lane: LaneId,
}

/// A point at which a future waits to be chosen. A gate takes a lane at its first stop, and keeps
/// the lane until it is released or dropped.
#[derive(Debug, Default)]
pub struct Gate(Option<Claim>);

impl Gate {
    /// Stops here, and keeps the lane for what follows.
    pub fn pass(&mut self, cx: &Context<'_>, stop: &Stop<'_>) -> Passage {
        self.visit(cx, |gate, run| gate.arrive(run, stop))
    }

    /// Stops here, and gives the lane up once it is through.
    pub fn pass_and_release(&mut self, cx: &Context<'_>, stop: &Stop<'_>) -> Passage {
        self.visit(cx, |gate, run| {
            let (lane, passage) = gate.arrive(run, stop);
            if passage == Passage::Through {
                gate.0 = None;
                run.lanes.free(lane);
            }
            (lane, passage)
        })
    }

    /// A shortcut for [`Self::pass_and_release`] that serves nearly every yield: one in the lane
    /// that is stepping, under its task's own waker. `None` if it does not apply.
    #[inline(always)]
    pub fn try_yield(&mut self, cx: &Context<'_>, site: Site) -> Option<Passage> {
        with_run(
            #[inline(always)]
            |run| {
                if !run.stepping.is_own_waker(cx.waker()) {
                    return None;
                }
                let here = Claim { run: run.id, lane: run.stepping.lane() };
                let state = run.lanes[here.lane].state;
                match self.0 {
                    None if state == LaneState::Free
                        && run.host.is_none()
                        && !run.lanes.chooser().is_recording() =>
                    {
                        run.lanes.describe(here.lane, Action::Yield, site);
                        self.0 = Some(here);
                        run.lanes.make_ready(here.lane);
                        Some(Passage::Held)
                    }
                    Some(claim) if state == LaneState::Open && claim == here => {
                        run.lanes.free(here.lane);
                        self.0 = None;
                        Some(Passage::Through)
                    }
                    _ => None,
                }
            },
        )?
    }

    /// Polls what the gate guards, having just passed. Its wake-up becomes an event of this lane.
    ///
    /// Until it wakes, further polls pass the gate freely, as they would reach an unwrapped future.
    pub fn poll_behind<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let lent = with_run(|run| {
            let lane = self.lane_in(run)?;
            Some((inner_waker(run, lane), Nesting::enter(run, lane)))
        });
        let Some((waker, nesting)) = lent.flatten() else { return poll(cx) };
        let inside = Inside { gate: self, nesting };
        let outcome = poll(&mut Context::from_waker(&waker));
        drop(inside);
        let Some(Claim { lane, .. }) = self.0 else { return outcome };
        self.visit(cx, |_, run| {
            if outcome.is_pending() {
                return (lane, Passage::Held);
            }
            run.lanes.stop_waiting(lane);
            (lane, Passage::Through)
        });
        outcome
    }

    /// Gives the gate's lane back to the run, if the gate has one.
    pub fn release(&mut self) {
        let Some(Claim { run, lane }) = self.0.take() else { return };
        let waker = with_run_of(run, |run| {
            run.lanes.free(lane);
            run.lanes.swap_waker(lane, None)
        });
        drop(waker);
    }

    fn lane_in(&self, run: &Run) -> Option<LaneId> {
        self.0.filter(|claim| claim.run == run.id).map(|claim| claim.lane)
    }

    #[inline(always)]
    fn arrive(&mut self, run: &mut Run, stop: &Stop<'_>) -> (LaneId, Passage) {
        let lane = match self.lane_in(run) {
            Some(lane) => match run.lanes[lane].state {
                LaneState::Open | LaneState::Waiting => return (lane, Passage::Through),
                LaneState::Sleeping
                | LaneState::Settling
                | LaneState::Ready
                | LaneState::Parked => {
                    return (lane, Passage::Held);
                }
                LaneState::Free | LaneState::Claimed => lane,
            },
            None => {
                let caller = run.caller();
                let lane = match stop.is_aside {
                    true => run.lanes.claim_other(caller),
                    false => nesting::claim_lane(run, caller),
                };
                self.0 = Some(Claim { run: run.id, lane });
                lane
            }
        };
        (lane, stop.begin(run, lane))
    }

    /// Runs `decide`, and if that holds the gate, has it remember the waker.
    #[inline(always)]
    fn visit(
        &mut self,
        cx: &Context<'_>,
        decide: impl FnOnce(&mut Self, &mut Run) -> (LaneId, Passage),
    ) -> Passage {
        let mut stale = None;
        let passage = with_run(
            #[inline(always)]
            |run| {
                let is_own_waker = run.stepping.is_own_waker(cx.waker());
                if !is_own_waker && is_in_block_on(run) {
                    return Passage::Outside;
                }
                let (id, passage) = decide(self, run);
                let lane = &run.lanes[id];
                // The executor polls a lane's owner itself, which saves cloning and waking its waker.
                let is_direct = is_own_waker && lane.owner == run.stepping.task();
                let wanted = (passage == Passage::Held && !is_direct).then(|| cx.waker());
                if wanted.is_some() || lane.waker.is_some() {
                    stale = Some((id, wanted));
                }
                passage
            },
        );
        if let Some((lane, wanted)) = stale {
            set_waker(lane, wanted);
        }
        if passage == Some(Passage::Outside) {
            self.release();
        }
        passage.unwrap_or(Passage::Outside)
    }
}

impl Drop for Gate {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.release();
        }
    }
}

/// Exists while a gate's future is polled. The gate may be moved to another lane meanwhile, and
/// must learn of that lane even if the poll panics.
struct Inside<'a> {
    gate: &'a mut Gate,
    nesting: Nesting,
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        let claim = with_run(|run| Some(Claim { lane: self.nesting.leave(run)?, run: run.id }));
        self.gate.0 = claim.flatten();
    }
}

/// Clones and drops outside the borrow of the run, since either may run another crate's code.
fn set_waker(lane: LaneId, wanted: Option<&Waker>) {
    let old = with_run(|run| run.lanes.swap_waker(lane, None)).flatten();
    let kept = old.filter(|old| wanted.is_some_and(|wanted| wanted.will_wake(old)));
    if let Some(waker) = kept.or_else(|| wanted.cloned()) {
        with_run(|run| run.lanes.swap_waker(lane, Some(waker)));
    }
}

/// Whether the task is in futures' `block_on`, so that no other step can be taken.
fn is_in_block_on(run: &Run) -> bool {
    !run.began_in_block_on && futures::executor::enter().is_err()
}

fn inner_waker(run: &mut Run, lane: LaneId) -> Waker {
    let id = match run.lanes[lane].inner_waker {
        None => run.wakers.issue(Target::Lane(lane)),
        Some(old) if run.config.strict_wakers => {
            run.maybe_replace_waker(old, lane, run.lanes[lane].site)
        }
        Some(old) => old,
    };
    run.lanes.wait_behind_gate(lane, id);
    waker::make(run, id, run.lanes[lane].owner)
}
