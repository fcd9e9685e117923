//! Yields at tokio's operations: the ones that we force, and `yield_now`.

use std::{
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use super::{poll::PollState, preempt::has_company, shared::Shared};
use crate::{
    executor::{Gate, Passage, Run, Stop, TaskId, Wait, with_run},
    model::{Action, ChoiceKind, Set, Site},
    sync::lock,
};

/// Each so many forced yields in a run make the next ones rarer, so that a long test stays quick.
const YIELDS_A_HALVING: u64 = 8;
/// A poll's first operation is mostly the one that it was woken for.
const RARER_WHEN_WOKEN: u64 = 3;
/// Tokio comes back to the body after 61 polls. Ours are shorter, since they are made to yield.
const LONGEST_SETTLING: u64 = 500;

#[derive(Default)]
struct State {
    forced: u64,
    /// The tasks whose last poll was made to yield.
    just_yielded: Set<TaskId>,
    /// The step at which the body called `yield_now`, until that returns.
    settling_since: Option<u64>,
    /// The tasks that have called it since.
    deferred: Vec<Waker>,
}

#[derive(Default)]
pub(super) struct Yields(Mutex<State>);

impl Yields {
    /// Whether the operation that is about to begin must yield first.
    ///
    /// As when tokio's budget is spent, the poll's later operations then yield too.
    pub fn is_forced(&self, shared: &Shared, run: &mut Run, waker: &Waker) -> bool {
        let poll = PollState::get();
        if !is_own(run, waker) || run.is_over() {
            return false;
        }
        if let Some(held) = poll.forced_to_yield {
            PollState::update(|poll| poll.forced_to_yield = Some(held + 1));
            return poll.is_yielding();
        }
        let (task, state) = (run.stepping.task(), &mut *lock(&self.0));
        let is_first = poll.operations == 0;
        let has_just_yielded = is_first && state.just_yielded.remove(&task);
        let is_woken = is_first && run.lanes[run.stepping.lane()].action != Action::Start;
        let rarity =
            (1 + state.forced / YIELDS_A_HALVING) * if is_woken { RARER_WHEN_WOKEN } else { 1 };
        let could_matter = !has_just_yielded && (poll.branchings > 0 || has_company(shared, run));
        let is_forced = run.choose_rarely(
            ChoiceKind::ForcedYield,
            2,
            could_matter.then_some(rarity),
            poll.context(),
        ) == 1;
        if could_matter && shared.briefing.pilot.is_some() {
            run.observed().has_choices = true;
        }
        if is_forced {
            state.forced += 1;
            state.just_yielded.insert(task);
        }
        PollState::update(|poll| {
            (poll.operations, poll.has_acted) = (poll.operations + 1, true);
            poll.forced_to_yield = is_forced.then_some(0);
        });
        is_forced
    }

    /// In a current-thread test, the body's `yield_now` returns once the tasks have run, and before
    /// any has come back from a `yield_now` of its own.
    pub fn yield_now(self: &Arc<Self>, run: &Run, waker: &Waker) -> Option<YieldNow> {
        let is_body = run.stepping.task() == TaskId::BODY && run.stepping.is_own_waker(waker);
        let mut state = lock(&self.0);
        if is_body {
            state.settling_since = Some(run.steps());
        }
        let must_wait = is_own(run, waker) && state.settling_since.is_some();
        let gate = is_body.then(Gate::default);
        must_wait.then(|| YieldNow {
            yields: Arc::clone(self),
            gate,
            site: run.config.site,
            has_waited: false,
        })
    }

    pub fn is_body_settling(&self) -> bool {
        lock(&self.0).settling_since.is_some()
    }

    /// Tasks that keep busy must not keep the body waiting for good.
    pub fn end_long_settling(&self, run: &mut Run) {
        if lock(&self.0).settling_since.is_some_and(|since| run.steps() > since + LONGEST_SETTLING)
        {
            run.lanes.release_a_settler();
        }
    }
}

fn is_own(run: &Run, waker: &Waker) -> bool {
    run.stepping.is_own_waker(waker) || PollState::get().is_local_waker(waker)
}

pub(super) struct YieldNow {
    yields: Arc<Yields>,
    /// Only the body has one.
    gate: Option<Gate>,
    site: Site,
    has_waited: bool,
}

impl Future for YieldNow {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let must_wait = match &mut this.gate {
            Some(gate) => {
                let stop = Stop::new(Action::Yield, Wait::Settled, this.site);
                gate.pass_and_release(cx, &stop) == Passage::Held
            }
            None if std::mem::replace(&mut this.has_waited, true) => false,
            None => {
                let waker = cx.waker().clone();
                lock(&this.yields.0).deferred.push(waker);
                true
            }
        };
        if must_wait { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl Drop for YieldNow {
    fn drop(&mut self) {
        if self.gate.is_some() && with_run(|_| ()).is_some() {
            let mut state = lock(&self.yields.0);
            let deferred = std::mem::take(&mut state.deferred);
            state.settling_since = None;
            drop(state);
            deferred.into_iter().for_each(Waker::wake);
        }
    }
}
