//! A gate holds a future up until the strategy lets it through. Every wrapper is made of gates.

use std::{
    mem::ManuallyDrop,
    task::{Context, Poll, Waker},
};

use super::{Run, RunId, Stop, lanes::LaneState, nesting::Nesting, with_run};
use crate::model::{Action, LaneId, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    Through,
    Held,
    /// There is no run on this thread, or it is blocked and could never open the gate.
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Claim {
    run: RunId,
    lane: LaneId,
}

/// Takes a lane at its first stop, and keeps it until it is released or dropped.
#[derive(Debug, Default)]
pub(crate) struct Gate(Option<Claim>);

impl Gate {
    /// Stops here, and keeps the lane for what follows.
    pub fn pass(&mut self, cx: &Context<'_>, stop: &Stop<'_>) -> Passage {
        self.visit(cx, |gate, run| gate.arrive(run, stop))
    }

    /// Stops here, and gives the lane up once it is through.
    pub fn pass_and_release(&mut self, cx: &Context<'_>, stop: &Stop<'_>) -> Passage {
        self.visit(
            cx,
            #[inline(always)]
            |gate, run| {
                let (lane, passage) = gate.arrive(run, stop);
                if passage == Passage::Through {
                    gate.0 = None;
                    run.free_lane(lane);
                }
                (lane, passage)
            },
        )
    }

    /// A shortcut for nearly every yield: [`Self::pass_and_release`] with a wait for its turn, in the
    /// lane that is stepping and under its task's own waker. `None` if that is not the case.
    #[inline(always)]
    pub fn try_yield(&mut self, cx: &Context<'_>, site: Site) -> Option<Passage> {
        with_run(
            #[inline(always)]
            |run| {
                if !(run.is_ordinary && run.stepping.lent(cx.waker())) {
                    return None;
                }
                let here = Claim { run: run.id, lane: run.stepping.lane };
                let lane = run.lanes.get_mut(here.lane.index())?;
                match (self.0, lane.state) {
                    (None, LaneState::Free) => {
                        (self.0, lane.action, lane.site) = (Some(here), Action::Yield, site);
                        run.make_ready(here.lane);
                        Some(Passage::Held)
                    }
                    (Some(claim), LaneState::Open) if claim == here => {
                        (self.0, lane.state) = (None, LaneState::Free);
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
    #[inline]
    pub fn poll_behind<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let lent = with_run(|run| {
            let lane = self.lane_in(run)?;
            Some((run.waker_for_poll_behind(lane), run.enter_gate(lane)))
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
            if std::mem::replace(&mut run.lane(lane).state, LaneState::Claimed) == LaneState::Ready
            {
                run.chooser.withdraw(lane);
            }
            (lane, Passage::Through)
        });
        outcome
    }

    #[inline]
    pub fn release(&mut self) {
        if let Some(claim) = self.0.take() {
            claim.give_up();
        }
    }

    #[inline]
    fn lane_in(&self, run: &Run) -> Option<LaneId> {
        self.0.filter(|claim| claim.run == run.id).map(|claim| claim.lane)
    }

    #[inline(always)]
    fn arrive(&mut self, run: &mut Run, stop: &Stop<'_>) -> (LaneId, Passage) {
        let lane = match self.lane_in(run) {
            Some(lane) => match run.lane(lane).state {
                LaneState::Open | LaneState::Waiting => return (lane, Passage::Through),
                LaneState::Sleeping | LaneState::Settling | LaneState::Ready => {
                    return (lane, Passage::Held);
                }
                LaneState::Free | LaneState::Claimed => lane,
            },
            None => {
                let caller = run.caller();
                let lane = if stop.is_aside {
                    run.claim_other_lane(caller)
                } else {
                    run.claim_lane_for_gate(caller)
                };
                self.0 = Some(Claim { run: run.id, lane });
                lane
            }
        };
        (lane, run.begin_stop(lane, stop))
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
                if !run.stepping.lent(cx.waker()) && run.is_blocked_on() {
                    return Passage::Outside;
                }
                let (id, passage) = decide(self, run);
                let lane = &run.lanes[id.index()];
                // The executor polls a lane's owner itself, which saves cloning and waking its waker.
                let is_direct = || lane.owner == run.stepping.task && run.stepping.lent(cx.waker());
                let wanted = (passage == Passage::Held && !is_direct()).then(|| cx.waker());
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

/// Lives while a gate's future is polled. The gate may be moved meanwhile, and must learn where to
/// even if the poll panics.
struct Inside<'a> {
    gate: &'a mut Gate,
    nesting: Nesting,
}

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        let claim =
            with_run(|run| Some(Claim { lane: run.leave_gate(&self.nesting)?, run: run.id }));
        self.gate.0 = claim.flatten();
    }
}

/// Clones and drops outside the borrow of the run, since either may run another crate's code.
#[inline(never)]
fn set_waker(lane: LaneId, wanted: Option<&Waker>) {
    let old = with_run(|run| run.lane(lane).waker.take()).flatten();
    let kept = old.filter(|old| wanted.is_some_and(|wanted| wanted.will_wake(old)));
    if let Some(waker) = kept.or_else(|| wanted.cloned()) {
        with_run(|run| run.lane(lane).waker = Some(waker));
    }
}

impl Claim {
    fn give_up(self) {
        let waker = with_run(|run| {
            (run.id == self.run).then(|| {
                run.free_lane(self.lane);
                run.lane(self.lane).waker.take()
            })
        });
        drop(waker);
    }
}

impl Drop for Gate {
    #[inline]
    fn drop(&mut self) {
        self.release();
    }
}

impl Run {
    /// Whether the task is in futures' `block_on`, so that no other step can be taken.
    #[inline(never)]
    fn is_blocked_on(&self) -> bool {
        !self.began_in_block_on && futures::executor::enter().is_err()
    }

    fn waker_for_poll_behind(&mut self, id: LaneId) -> Waker {
        let waker = match self.lanes[id.index()].inner_waker {
            None => self.wakers.for_lane(id),
            Some(old) if self.config.strict_wakers => self.maybe_replace_waker(old, id),
            Some(old) => old,
        };
        let lane = &mut self.lanes[id.index()];
        (lane.state, lane.inner_waker) = (LaneState::Waiting, Some(waker));
        let waker = ManuallyDrop::into_inner(self.wakers.token(waker).waker());
        match &self.probe {
            Some(probe) => probe.spy_on(lane.owner, waker),
            None => waker,
        }
    }
}
