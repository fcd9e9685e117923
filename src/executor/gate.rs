//! A gate holds a future up until the strategy lets it through. Every wrapper is made of gates.

use std::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use super::{Run, RunId, lanes::LaneState, with_run};
use crate::{
    report::{Action, ChoiceKind, LaneId, Site},
    strategy::LATENCY_LEVELS,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// For its turn.
    Turn,
    /// Like a remote call: not at all, for its turn, or for some latency.
    Remote,
    /// Until the clock reads this.
    Until(Duration),
    /// Until nothing else is ready.
    Settled,
}

/// Why a future stops at a gate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop<'a> {
    pub action: Action,
    pub wait: Wait,
    pub site: Site,
    pub label: Option<&'a str>,
    /// It only watches other work, as a timeout does, and leaves the task's lane to that work.
    pub is_aside: bool,
}

impl Stop<'_> {
    #[inline]
    pub fn new(action: Action, wait: Wait, site: Site) -> Self {
        Self { action, wait, site, label: None, is_aside: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    Through,
    Held,
    /// There is no run on this thread.
    Outside,
}

#[derive(Clone, Copy, Debug)]
struct Claim {
    run: RunId,
    lane: LaneId,
}

/// Takes a lane at its first stop, and keeps it until it is released or dropped.
#[derive(Debug, Default)]
pub(crate) struct Gate(Option<Claim>);

/// What is left to do once the run is no longer borrowed.
struct Verdict {
    passage: Passage,
    needs_waker: bool,
    old_waker: Option<Waker>,
}

impl Gate {
    /// Stops here, and keeps the lane for what follows.
    #[inline]
    pub fn pass(&mut self, cx: &Context<'_>, stop: &Stop<'_>) -> Passage {
        self.visit(cx, |gate, run| gate.arrive(run, stop))
    }

    /// Stops here, and gives the lane up once it is through.
    #[inline]
    pub fn pass_and_release(&mut self, cx: &Context<'_>, stop: &Stop<'_>) -> Passage {
        self.visit(cx, |gate, run| {
            let (lane, passage) = gate.arrive(run, stop);
            if passage == Passage::Through {
                gate.0 = None;
                run.free_lane(lane);
            }
            (lane, passage)
        })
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
            run.lane(lane).state = LaneState::Waiting;
            let (owner, old) = (run.lane(lane).owner, run.lane(lane).signal.take());
            let signal = run.signal_for_poll(old, owner, Some(lane));
            Some((lane, run.probed(&signal, owner), signal))
        });
        let Some((lane, probed, signal)) = lent.flatten() else { return poll(cx) };
        let outcome = poll(&mut Context::from_waker(probed.as_ref().unwrap_or(signal.waker())));
        self.visit(cx, |_, run| {
            run.lane(lane).signal = Some(signal);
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

    #[inline]
    fn arrive(&mut self, run: &mut Run, stop: &Stop<'_>) -> (LaneId, Passage) {
        let lane = self.lane_in(run).unwrap_or_else(|| {
            let caller = run.caller();
            let lane =
                if stop.is_aside { run.claim_other_lane(caller) } else { run.claim_lane(caller) };
            self.0 = Some(Claim { run: run.id, lane });
            lane
        });
        let passage = match run.lane(lane).state {
            LaneState::Free | LaneState::Claimed => run.begin_stop(lane, stop),
            LaneState::Open | LaneState::Waiting => Passage::Through,
            LaneState::Sleeping | LaneState::Settling | LaneState::Ready => Passage::Held,
        };
        (lane, passage)
    }

    /// Runs `decide`, and if that holds the gate, has it remember the waker.
    #[inline]
    fn visit(
        &mut self,
        cx: &Context<'_>,
        decide: impl FnOnce(&mut Self, &mut Run) -> (LaneId, Passage),
    ) -> Passage {
        let verdict = with_run(|run| {
            let (lane, passage) = decide(self, run);
            let lane = &mut run.lanes[lane.index()];
            // The executor polls a lane's owner itself, which saves cloning and waking its waker.
            let is_direct = lane.owner == run.stepping.task && run.stepping.lent(cx.waker());
            let wants_waker = passage == Passage::Held && !is_direct;
            let has_it = |waker: &mut Waker| wants_waker && waker.will_wake(cx.waker());
            let old_waker = lane.waker.take_if(|waker| !has_it(waker));
            Verdict { passage, needs_waker: wants_waker && lane.waker.is_none(), old_waker }
        });
        let Some(verdict) = verdict else { return Passage::Outside };
        drop(verdict.old_waker);
        if verdict.needs_waker {
            self.remember(cx.waker().clone());
        }
        verdict.passage
    }

    fn remember(&self, waker: Waker) {
        with_run(|run| self.lane_in(run).map(|lane| run.lane(lane).waker.replace(waker)));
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
    #[inline]
    fn begin_stop(&mut self, id: LaneId, stop: &Stop<'_>) -> Passage {
        let lane = self.lane(id);
        (lane.action, lane.site) = (stop.action, stop.site);
        if self.chooser.is_recording() {
            self.set_label(id, stop.label);
        }
        match stop.wait {
            Wait::Turn => self.make_ready(id),
            Wait::Remote => return self.begin_remote(id, stop),
            Wait::Until(deadline) => self.set_timer(id, deadline),
            Wait::Settled => {
                self.lane(id).state = LaneState::Settling;
                self.settlers.push(id);
            }
        }
        Passage::Held
    }

    fn begin_remote(&mut self, id: LaneId, stop: &Stop<'_>) -> Passage {
        if !self.rules.latency.is_zero() {
            let options = u64::from(LATENCY_LEVELS) + 1;
            let level = self.choose_in(id, ChoiceKind::Latency, options, stop.site) as u32;
            if level > 0 {
                let deadline = self.now().saturating_add(self.latency_at(level));
                self.set_timer(id, deadline);
                return Passage::Held;
            }
        }
        let is_reply = stop.action == Action::Reply;
        let kind = if is_reply { ChoiceKind::ReplyAtOnce } else { ChoiceKind::RequestAtOnce };
        if self.choose_in(id, kind, 2, stop.site) == 1 {
            self.note_inline_step(id);
            return Passage::Through;
        }
        self.make_ready(id);
        Passage::Held
    }

    fn set_label(&mut self, id: LaneId, label: Option<&str>) {
        match label {
            Some(label) => self.labels.insert(id, label.to_owned()),
            None => self.labels.remove(&id),
        };
    }
}
