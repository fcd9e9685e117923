//! A wrapped future behaves like a remote call, and is an event of its own.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    pin::pin,
    rc::Rc,
};

use futures::{
    FutureExt, StreamExt,
    channel::{mpsc, oneshot},
    future::{FusedFuture, join_all, select},
    join, poll,
    stream::FuturesUnordered,
};
use interleavings::{Search, async_wrap, spawn, yield_now};

use super::{outcomes, outcomes_with, place};
use crate::support::{assert_contains, explore, harness, only_failure};

async fn finishing_order(count: usize) -> Vec<usize> {
    let log = RefCell::new(Vec::new());
    join_all((0..count).map(async |id| {
        async_wrap(async {}).await;
        log.borrow_mut().push(id);
    }))
    .await;
    log.into_inner()
}

#[test]
fn wraps_in_one_join_all_finish_in_every_order() {
    assert_eq!(outcomes(async || finishing_order(4).await).len(), 24);
    for search in [Search::Portfolio, Search::Random] {
        let settings = harness().search(search).runs(4_000);
        assert_eq!(outcomes_with(settings, async || finishing_order(5).await).len(), 120);
    }
    let exhaustive = harness().search(Search::Exhaustive).runs(100_000);
    assert_eq!(outcomes_with(exhaustive, async || finishing_order(3).await).len(), 6);
}

#[test]
fn any_wrap_of_a_large_join_all_can_be_first_or_last() {
    let orders = outcomes(async || finishing_order(32).await);
    for position in [0, 31] {
        assert_eq!(orders.iter().map(|order| order[position]).collect::<BTreeSet<_>>().len(), 32);
    }
}

#[test]
fn nested_wraps_in_futures_unordered_finish_in_every_order() {
    let orders = outcomes(async || {
        let calls = (0..4).map(|id| async_wrap(async_wrap(async move { id })));
        calls.collect::<FuturesUnordered<_>>().collect::<Vec<_>>().await
    });
    assert_eq!(orders.len(), 24);
}

#[test]
fn wraps_that_are_woken_together_go_on_in_every_order() {
    let orders = outcomes(async || {
        let (log, (open, gate)) = (RefCell::new(Vec::new()), oneshot::channel::<()>());
        let gate = gate.shared();
        let waiters = (0..3).map(async |id| {
            async_wrap(gate.clone().map(|_| log.borrow_mut().push(id))).cancel_safe().await;
        });
        join!(join_all(waiters), interleavings::settle().map(|()| drop(open)));
        log.into_inner()
    });
    assert_eq!(orders.len(), 6);
}

#[test]
fn a_reply_can_be_overtaken() {
    let seen = outcomes(async || {
        let value = Cell::new(0);
        let read = async { (async_wrap(async { value.get() }).await, value.get()) };
        join!(read, async_wrap(async { value.set(1) })).0
    });
    assert_eq!(seen, [(0, 0), (0, 1), (1, 1)].into());
}

#[test]
fn a_wrap_sometimes_goes_ahead_at_once_and_a_yield_never_does() {
    assert_eq!(outcomes(async || async_wrap(async {}).now_or_never()), [None, Some(())].into());
    assert_eq!(outcomes(async || yield_now().now_or_never()), [None].into());
}

#[test]
fn a_wrap_that_is_dropped_with_its_reply_loses_it_and_the_failure_says_so() {
    let line = line!() + 4;
    let report = explore(async || {
        let (sender, mut receiver) = mpsc::unbounded();
        sender.unbounded_send(7).unwrap();
        let first = async_wrap(receiver.next()).now_or_never();
        assert_eq!(first.or_else(|| receiver.next().now_or_never()), Some(Some(7)));
    });
    assert_contains(only_failure(&report), format!("`async_wrap` at {}", place(line)));
    assert_contains(&report, ".cancel_safe()");
}

#[test]
fn a_cancel_safe_wrap_loses_nothing() {
    super::never_fails(async || {
        let (mut sender, mut receiver) = mpsc::channel(5);
        (0..3).for_each(|item| sender.try_send(item).unwrap());
        let mut received = Vec::new();
        for _ in 0..3 {
            let next = async_wrap(receiver.next()).cancel_safe();
            if let futures::future::Either::Left((item, _)) = select(next, yield_now()).await {
                received.extend(item);
            }
        }
        drop(sender);
        received.extend(receiver.collect::<Vec<_>>().await);
        assert_eq!(received, [0, 1, 2]);
    });
}

#[test]
fn a_wrap_is_terminated_only_once_it_has_given_its_reply() {
    super::never_fails(async || {
        let mut call = pin!(async_wrap(async { 7 }));
        while poll!(&mut call).is_pending() {
            assert!(!call.is_terminated());
            interleavings::time::sleep(super::SECOND).await;
        }
        assert!(call.is_terminated());
    });
}

#[test]
fn a_wrap_can_move_to_another_task_at_any_stage() {
    super::never_fails(async || {
        let (sender, receiver) = oneshot::channel();
        let mut call = Box::pin(async_wrap(async_wrap(receiver)));
        spawn(async_wrap(async { sender.send(7) }));
        for _ in 0..3 {
            let hop = spawn(async move {
                yield_now().await;
                (poll!(&mut call), call)
            });
            let result;
            (result, call) = hop.await.unwrap();
            if let std::task::Poll::Ready(value) = result {
                return assert_eq!(value, Ok(7));
            }
        }
        assert_eq!(call.await, Ok(7));
    });
}

#[test]
fn a_wrap_that_is_probed_with_another_waker_still_wakes_its_task() {
    super::never_fails(async || {
        let mut call = pin!(async_wrap(async_wrap(yield_now()).map(|()| 7)));
        let early = (&mut call).now_or_never();
        yield_now().await;
        assert_eq!(if let Some(value) = early { value } else { call.await }, 7);
    });
}

#[test]
fn a_wrap_whose_future_panics_can_be_caught() {
    super::never_fails(async || {
        let ran = Rc::new(Cell::new(false));
        let broken = async_wrap(async_wrap(async { panic!("reset") }));
        let other = async_wrap(async { ran.set(true) });
        let (caught, ()) = join!(std::panic::AssertUnwindSafe(broken).catch_unwind(), other);
        assert!(caught.is_err() && ran.get());
        async_wrap(async {}).await;
    });
}
