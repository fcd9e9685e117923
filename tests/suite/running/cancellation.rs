//! `maybe_cancel` drops a future at any await.

use std::cell::Cell;

use futures::{FutureExt, StreamExt, channel::oneshot, join, stream::FuturesUnordered};
use interleavings::{Search, async_wrap, maybe_cancel, settle, time, yield_now};

use super::{OnDrop, SECOND, never_fails, outcomes, outcomes_with};
use crate::support::harness;

/// How many parts of a future ran, where `awaits` awaits divide it.
async fn parts_run(awaits: usize) -> usize {
    let mut parts = 0;
    let finished = maybe_cancel(async {
        parts += 1;
        for _ in 0..awaits {
            yield_now().await;
            parts += 1;
        }
    })
    .await;
    assert_eq!(finished.is_some(), parts == awaits + 1);
    parts
}

#[test]
fn a_future_is_dropped_at_each_of_its_awaits_or_finishes() {
    assert!(outcomes(async || parts_run(30).await).into_iter().eq(0..=31));
    let exhaustive = harness().search(Search::Exhaustive).runs(1_000);
    assert!(outcomes_with(exhaustive, async || parts_run(3).await).into_iter().eq(0..=4));
}

#[test]
fn a_future_is_dropped_while_it_waits_and_after_it_has_been_woken() {
    let endings = outcomes(async || {
        let (sender, receiver) = oneshot::channel();
        let (received, sent) = join!(maybe_cancel(receiver), settle().map(|()| sender.send(())));
        (received.is_some(), sent.is_ok())
    });
    assert_eq!(endings, [(false, false), (false, true), (true, true)].into());
}

#[test]
fn a_wrapped_call_can_be_cancelled_after_it_has_had_its_effect() {
    let endings = outcomes(async || {
        let mut has_run = false;
        (maybe_cancel(async_wrap(async { has_run = true })).await.is_some(), has_run)
    });
    assert_eq!(endings, [(false, false), (false, true), (true, true)].into());
}

#[test]
fn the_future_is_gone_by_the_time_the_result_comes() {
    never_fails(async || {
        let drops = Cell::new(0);
        let calls = (0..2).map(|_| {
            let guard = OnDrop(|| drops.set(drops.get() + 1));
            maybe_cancel(maybe_cancel(async_wrap(time::sleep(SECOND))).map(move |_| drop(guard)))
        });
        let mut calls: FuturesUnordered<_> = calls.collect();
        calls.next().await;
        assert!(drops.get() >= 1);
        calls.next().await;
        assert_eq!(drops.get(), 2);
    });
}
