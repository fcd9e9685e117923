//! Lets the futures of a `FuturesUnordered` be made to yield, although each has a waker of its own.

use std::{mem, task::Waker};

use super::yields::is_own;
use crate::threads::{Mode, Stretch, intercept, with_world};

/// A future is about to be polled with its `own` waker, in a poll of its set with `outer`. Gives the
/// inner waker to go back to.
pub fn enter_member(outer: &Waker, own: &Waker) -> Option<usize> {
    let reaches_task = intercept(|_| with_world(|run, _| is_own(run, outer))) == Some(Some(true));
    Stretch::note_branch(true);
    Stretch::update(|stretch| {
        stretch.sets += 1;
        mem::replace(&mut stretch.inner_waker, reaches_task.then(|| own.data().addr()))
    })
}

pub fn leave_member(inner_waker: Option<usize>) {
    Stretch::note_branch(false);
    Stretch::update(|it| (it.sets, it.inner_waker) = (it.sets.saturating_sub(1), inner_waker));
}

/// Wakes `waker`, whose future has been made to yield. In a set, that waits for [`end_poll`].
pub fn wake_after_yield(waker: &Waker) {
    let stretch = Stretch::get();
    if stretch.sets == 0 || !stretch.is_inner_waker(waker) {
        return Mode::Runtime.during(|| waker.wake_by_ref());
    }
    let waker = Mode::Runtime.during(|| waker.clone());
    intercept(|_| {
        with_world(|run, world| {
            world.yields.in_sets.entry(run.stepping.task()).or_default().push(waker)
        })
    });
}

/// A poll of a set has ended. As when tokio's budget is spent, the futures that have yielded in it
/// are woken last first, and so take their next turns in another order.
pub fn end_poll() {
    let wakers =
        intercept(|_| with_world(|run, world| world.yields.in_sets.remove(&run.stepping.task())));
    let wakers = wakers.flatten().flatten().unwrap_or_default();
    Mode::Runtime.during(|| wakers.into_iter().rev().for_each(Waker::wake));
}
