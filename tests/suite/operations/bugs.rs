//! What is found, and how small its scenario gets.

use std::{
    collections::VecDeque,
    future::poll_fn,
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    task::{Poll, Waker},
    time::Duration,
};

use interleavings::{Operations, async_wrap, time, yield_now};

use super::{NO_ORDER, racy_numbers, table};
use crate::support::{assert_contains, explore, harness, only_failure};

#[test]
fn a_race_shrinks_to_two_calls_and_replays() {
    let check = async || racy_numbers().check().await;
    for seed in [0, 1_000, 2_000] {
        let report = harness().seed(seed).explore(check).unwrap();
        let failure = only_failure(&report);
        assert_contains(failure.message(), NO_ORDER);
        assert_contains(failure.message(), "In the nearest order, `next()` (caller ");
        assert_contains(failure.message(), ", call 1) gives 1.");
        assert_eq!(table(failure.message())[0], "caller 1 caller 2");
        assert_eq!(table(failure.message()).join(" ").matches("()").count(), 2, "{report}");
        assert!(failure.race().unwrap().first().file().contains("operations"), "{report}");

        let schedule = failure.schedule().unwrap().clone();
        let replayed = harness().replay(schedule).explore(check).unwrap();
        assert_eq!(only_failure(&replayed).message(), failure.message());
        assert_eq!(harness().runs(1).seed(failure.seeds()[0]).explore(check).unwrap().failed(), 1);
    }
}

#[test]
fn the_panic_is_at_the_users_line() {
    let line = line!() + 1;
    let report = explore(async || racy_numbers().check().await);
    assert_contains(&report, format!("panic at {}:{line}", file!()));
}

#[test]
fn a_second_check_in_one_test_is_made_and_shrunk() {
    let report = explore(async || {
        let add = async |count: &AtomicU32, amount| count.fetch_add(amount, SeqCst);
        Operations::new(async || AtomicU32::new(0)).op("add", 1..=3, add).check().await;
        racy_numbers().check().await;
    });
    assert_eq!(table(only_failure(&report).message()).join(" ").matches("()").count(), 2);
}

#[test]
fn more_callers_find_what_three_cannot() {
    let enter = async |inside: &AtomicU32, ()| {
        let is_crowded = inside.fetch_add(1, SeqCst) == 3;
        time::sleep(Duration::from_secs(1)).await;
        inside.fetch_sub(1, SeqCst);
        is_crowded
    };
    let room = || Operations::new(async || AtomicU32::new(0)).op("enter", [()], enter);
    assert_eq!(explore(async || room().check().await).failed(), 0);
    let report = explore(async || room().callers(4).calls(1).check().await);
    assert_eq!(table(only_failure(&report).message())[0], "caller 1 caller 2 caller 3 caller 4");
}

#[test]
fn a_call_that_has_returned_must_be_seen_by_the_next() {
    let report = explore(async || {
        let set = async |value: &std::sync::Arc<AtomicU32>, ()| {
            let value = value.clone();
            interleavings::spawn(async move { value.store(1, SeqCst) });
        };
        Operations::new(async || Default::default())
            .op("set", [()], set)
            .op("get", [()], async |value, ()| value.load(SeqCst))
            .check()
            .await;
    });
    let message = only_failure(&report).message();
    assert_eq!(table(message), ["caller 1", "set() -> ()", "get() -> 0"]);
    assert_contains(message, "a call returns before its work is done");
}

/// A queue that keeps only the last waker.
#[derive(Default)]
struct OneWaker(Mutex<(VecDeque<u32>, Option<Waker>)>);

#[test]
fn a_lost_wake_up_is_a_call_that_should_have_returned() {
    let report = explore(async || {
        let push = async |queue: &OneWaker, ()| {
            let (items, waker) = &mut *queue.0.lock().unwrap();
            items.push_back(1);
            waker.take().into_iter().for_each(Waker::wake);
        };
        let pop = async |queue: &OneWaker, ()| {
            let pop = poll_fn(|cx| {
                let (items, waker) = &mut *queue.0.lock().unwrap();
                let item = items.pop_front();
                *waker = item.is_none().then(|| cx.waker().clone()).or(waker.take());
                item.map_or(Poll::Pending, Poll::Ready)
            });
            pop.await
        };
        let queue = Operations::new(async || OneWaker::default());
        queue.op("push", [()], push).op("pop", [()], pop).check().await;
    });
    let message = only_failure(&report).message();
    assert_contains(message, "never returns");
    assert_contains(message, " gives 1.");
}

#[test]
fn locks_in_two_orders_leave_both_calls_waiting() {
    let report = explore(async || {
        let lock_both = async |locks: &[futures::lock::Mutex<()>; 2], first: usize| {
            let _first = locks[first].lock().await;
            yield_now().await;
            drop(locks[1 - first].lock().await);
        };
        Operations::new(async || Default::default()).op("lock", 0..2, lock_both).check().await;
    });
    assert_eq!(only_failure(&report).message().matches("never returns").count(), 2, "{report}");
}

async fn count_in_two_places(counts: &Mutex<[u32; 2]>) {
    counts.lock().unwrap()[0] += 1;
    yield_now().await;
    counts.lock().unwrap()[1] += 1;
}

#[test]
fn a_cancellable_call_may_not_be_left_half_done() {
    let counts = || {
        Operations::new(async || Mutex::new([0, 0]))
            .callers(1)
            .op("read", [()], async |counts, ()| *counts.lock().unwrap())
            .op("count", [()], async |counts, ()| count_in_two_places(counts).await)
    };
    assert_eq!(explore(async || counts().check().await).failed(), 0);
    let report = explore(async || counts().cancellable().check().await);
    let rows = table(only_failure(&report).message());
    assert_eq!(rows, ["caller 1", "count() is dropped", "read() -> [1, 0]"]);
    assert_contains(&report, "It fails when `count_in_two_places` is dropped at its await at");
}

#[test]
fn only_a_cancel_safe_call_must_have_no_effect() {
    let remote = || {
        let add =
            async |count: &AtomicU32, ()| async_wrap(async { count.fetch_add(1, SeqCst) }).await;
        Operations::new(async || AtomicU32::new(0)).op("add", [()], add)
    };
    assert_eq!(explore(async || remote().cancellable().check().await).failed(), 0);
    let report = explore(async || remote().cancel_safe().check().await);
    assert_contains(only_failure(&report).message(), "A dropped `add` must have no effect.");
}

#[test]
fn a_call_that_is_dropped_while_it_waits_may_not_lose_what_it_has_taken() {
    let report = explore(async || {
        Operations::new(async || (async_channel::unbounded(), futures::lock::Mutex::new(())))
            .op("send", [7], async |((sender, _), _), byte| sender.try_send(byte).is_ok())
            .op("read_two", [()], async |((_, bytes), reader), ()| {
                let _alone = reader.lock().await;
                [bytes.recv().await, bytes.recv().await]
            })
            .cancellable()
            .op("len", [()], async |((sender, _), _), ()| sender.len())
            .callers(1)
            .check()
            .await;
    });
    assert_contains(only_failure(&report).message(), "A dropped `read_two` must take effect");
}

#[test]
fn a_dropped_call_may_leave_no_other_stuck() {
    let report = explore(async || {
        let work =
            async |(give, take): &(async_channel::Sender<()>, async_channel::Receiver<()>), ()| {
                give.send(()).await.unwrap();
                yield_now().await;
                take.try_recv().unwrap();
            };
        let slot = Operations::new(async || async_channel::bounded(1));
        slot.op("work", [()], work).cancellable().check().await;
    });
    let rows = table(only_failure(&report).message());
    assert_eq!(rows, ["caller 1", "work() is dropped", "work() never returns"]);
}

#[test]
fn a_model_finds_what_one_caller_has_too() {
    let report = explore(async || {
        Operations::with_model(async || Mutex::new(Vec::new()), VecDeque::new)
            .op("push", 1..=2, async |it, item| it.lock().unwrap().push(item), VecDeque::push_back)
            .op("pop", [()], async |it, ()| it.lock().unwrap().pop(), |model, ()| model.pop_front())
            .check()
            .await;
    });
    let message = only_failure(&report).message();
    assert_contains(message, "no order of these calls, made on the model, gives these results");
    assert_eq!(table(message)[0], "caller 1");
    assert_eq!(table(message).len(), 4, "{message}");
}

#[test]
fn a_panic_in_a_call_comes_with_its_line_and_the_table() {
    let line = line!() + 3;
    let report = explore(async || {
        let enter = async |inside: &AtomicU32, ()| {
            assert_eq!(inside.fetch_add(1, SeqCst), 0, "two are inside");
            yield_now().await;
            inside.fetch_sub(1, SeqCst);
        };
        Operations::new(async || AtomicU32::new(0)).op("enter", [()], enter).check().await;
    });
    let message = only_failure(&report).message();
    assert_contains(
        message,
        "`enter()` (caller 2, call 1) panics: assertion `left == right` failed: two are inside",
    );
    assert_contains(message, format!("(at {}:{line})", file!()));
    assert_eq!(table(message)[0], "caller 1 caller 2");
}
