//! Yields at tokio's operations: the ones that the run forces, and `yield_now`.

use std::{
    mem,
    task::{Context, Poll, Waker},
};

use interleavings_core::{
    executor::{Gate, Passage, Run, Stop, Wait},
    model::{Action, ChoiceKind, Site},
};
use interleavings_protocol::hooks::Pause;

use crate::threads::{Mode, PoolId, Stretch, Whereabouts, World, enter, has_company, with_world};

/// Each so many forced yields at one context make the next ones there rarer, so that a long test
/// stays quick.
const YIELDS_A_HALVING: u64 = 2;
/// A poll's first operation is mostly the one that it was woken for.
const RARER_WHEN_WOKEN: u64 = 3;

/// Whether an operation must yield where it spends tokio's budget.
///
/// As when tokio's budget is spent, the poll's later operations then yield too.
pub fn is_forced(run: &mut Run, world: &mut World, waker: &Waker) -> bool {
    let stretch = Stretch::get();
    if !is_own(run, waker) || stretch.polls_by_hand > 0 || run.is_over() {
        return false;
    }
    if let Some(held) = stretch.forced_to_yield {
        Stretch::update(|stretch| {
            stretch.forced_to_yield = Some(held + 1);
            stretch.holds_yield |= stretch.is_yielding();
        });
        return stretch.is_yielding();
    }
    let (task, is_first) = (run.stepping.task(), stretch.operations == 0);
    let has_just_yielded = is_first && world.yields.just_yielded.remove(&task);
    let is_woken = is_first && run.lanes[run.stepping.lane()].action != Action::Start;
    let context = Whereabouts::here(&stretch, 0).context();
    let forced = world.yields.forced.get(&context).copied().unwrap_or(0);
    let rarity = (1 + forced / YIELDS_A_HALVING) * if is_woken { RARER_WHEN_WOKEN } else { 1 };
    let could_matter = !has_just_yielded && (stretch.branchings > 0 || has_company(run, world));
    let rarity = could_matter.then_some(rarity);
    let is_forced = run.choose_rarely(ChoiceKind::ForcedYield, 2, rarity, context) == 1;
    if could_matter && world.is_opening() {
        run.observed().has_choices = true;
    }
    if is_forced {
        world.yields.forced.insert(context, forced + 1);
        world.yields.just_yielded.insert(task);
    }
    if is_forced && stretch.branchings > 0 {
        // The branches are in one lane, so nothing else tells that they overlap in another way.
        run.lanes.vary_order(context);
        world.note_in_order(run, context);
    }
    Stretch::update(|stretch| {
        stretch.operations += 1;
        (stretch.forced_to_yield, stretch.holds_yield) = (is_forced.then_some(0), is_forced);
    });
    is_forced
}

/// Whether a wake-up of `waker` is sure to reach the task that is stepping.
pub fn is_own(run: &Run, waker: &Waker) -> bool {
    run.stepping.is_own_waker(waker) || Stretch::get().is_inner_waker(waker)
}

/// On a current-thread runtime, a `yield_now` in the future of `block_on` returns once the tasks have
/// run, and before any has come back from a `yield_now` of its own.
pub fn yield_now(
    run: &Run,
    world: &mut World,
    workers: PoolId,
    waker: &Waker,
) -> Option<Box<dyn Pause>> {
    let task = run.stepping.task();
    let is_root = world.this_thread().post().root == Some(task);
    if is_root && !world.roster[workers].driven_by.contains(&world.holder) {
        // `Handle::block_on` runs no tasks, so its future waits for none.
        return None;
    }
    if is_root && run.stepping.is_own_waker(waker) {
        world.yields.settling_since = Some(run.steps());
        return Some(Box::new(Settling { gate: Gate::default(), site: run.tasks[task].site }));
    }
    let must_wait = is_own(run, waker) && world.yields.settling_since.is_some();
    must_wait.then(|| Box::new(Deferred { has_waited: false }) as _)
}

struct Settling {
    gate: Gate,
    site: Site,
}

impl Pause for Settling {
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let stop = Stop::new(Action::Yield, Wait::Settled, self.site);
        match Mode::Runtime.during(|| self.gate.pass_and_release(cx, &stop)) {
            Passage::Held => Poll::Pending,
            Passage::Through | Passage::Outside => Poll::Ready(()),
        }
    }
}

impl Drop for Settling {
    fn drop(&mut self) {
        let end = |_: &mut Run, world: &mut World| {
            world.yields.settling_since = None;
            mem::take(&mut world.yields.deferred)
        };
        let deferred = enter(|| with_world(end)).flatten().unwrap_or_default();
        Mode::Runtime.during(|| deferred.into_iter().for_each(Waker::wake));
    }
}

struct Deferred {
    has_waited: bool,
}

impl Pause for Deferred {
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        if mem::replace(&mut self.has_waited, true) {
            return Poll::Ready(());
        }
        let waker = Mode::Runtime.during(|| cx.waker().clone());
        let is_kept = enter(|| with_world(|_, world| world.yields.deferred.push(waker))).is_some();
        if is_kept { Poll::Pending } else { Poll::Ready(()) }
    }
}
