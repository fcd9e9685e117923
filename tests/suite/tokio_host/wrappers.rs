//! The library's wrappers work inside tokio's tasks.

use std::future::pending;

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use interleavings::{
    FailureKind, async_wrap, async_wrap_stream, defer, maybe_cancel, must_call, settle, time,
    yield_now,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, duplex},
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use super::{
    Log, MILLI, Passes, SECOND, Via, assert_correct, assert_passes, certain_failure, hosted,
};

#[test]
fn wraps_may_be_nested_joined_and_put_around_tokios_futures() {
    assert_correct(async |via| {
        let sum = via.spawn(async move {
            let calls = (1..=3).map(|number| {
                async_wrap(async move {
                    async_wrap(sleep(MILLI)).await;
                    yield_now().await;
                    async_wrap(via.spawn(async move { number })).await
                })
            });
            calls.collect::<FuturesUnordered<_>>().fold(0, async |sum, number| sum + number).await
        });
        assert_eq!(sum.await, 6);
    });
}

#[test]
fn a_wrap_that_its_task_has_put_aside_holds_nothing_up() {
    assert_correct(async |via| {
        let (sender, mut receiver) = oneshot::channel();
        let waiter = via.spawn(async move {
            let mut aside = Box::pin(yield_now());
            assert!(futures::poll!(&mut aside).is_pending());
            while receiver.try_recv().is_err() {
                tokio::task::yield_now().await;
            }
            aside.await;
        });
        yield_now().await;
        sender.send(()).unwrap();
        waiter.await;
    });
}

#[test]
fn a_wrapped_pipe_carries_every_byte() {
    assert_correct(async |via| {
        let (near, far) = duplex(8);
        let (mut near, mut far) = (async_wrap_stream(near), async_wrap_stream(far));
        via.detach(async move { far.write_all(b"hello, world").await.unwrap() });
        let mut text = String::new();
        near.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "hello, world");
    });
}

#[test]
fn latency_races_with_tokios_timeout_and_keeps_to_its_maximum() {
    for via in Via::ALL {
        let outcomes = Log::default();
        assert_passes(&hosted().latency(10 * MILLI + MILLI / 2), via, async || {
            let call = || async_wrap(async {});
            outcomes.push(via.spawn(timeout(10 * MILLI, call())).await.is_ok());
            via.spawn(timeout(21 * MILLI, call())).await.unwrap();
        });
        assert_eq!(outcomes.distinct(), 2, "{via:?}");
    }
}

#[test]
fn maybe_cancel_stops_at_each_await() {
    for via in Via::ALL {
        let progress = Log::default();
        assert_passes(&hosted().runs(200), via, async || {
            let steps = Log::default();
            let work = steps.clone();
            via.spawn(maybe_cancel(async move {
                for _ in 0..3 {
                    sleep(SECOND).await;
                    work.push(());
                }
            }))
            .await;
            progress.push(steps.entries().len());
        });
        assert_eq!(progress.distinct(), 4, "{via:?}");
    }
}

#[test]
fn strict_wakers_finds_a_stale_waker_in_a_task_from_spawn_tokio() {
    let body = async || {
        let (sender, mut wakers) = mpsc::unbounded_channel();
        let (mut sender, done) = (Some(sender), Log::default());
        let seen = done.clone();
        let waiter = Via::SpawnTokio.spawn(std::future::poll_fn(move |cx| {
            if let Some(sender) = sender.take() {
                sender.send(cx.waker().clone()).unwrap();
            }
            seen.entries().pop().map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        }));
        let first_waker = wakers.recv().await.unwrap();
        done.push(());
        first_waker.wake();
        waiter.await;
    };
    hosted().runs(100).passes(body);
    let report = hosted().runs(100).strict_wakers(true).explore(body).unwrap();
    assert_eq!(super::race_in(&report).kind(), FailureKind::Deadlock);
}

#[test]
fn settle_waits_for_tokios_tasks_and_not_for_its_timers() {
    assert_correct(async |via| {
        let log = Log::default();
        let in_task = log.clone();
        via.detach(async move {
            tokio::spawn(tokio::task::yield_now()).await.unwrap();
            in_task.push("ready work");
            sleep(MILLI).await;
            in_task.push("timed work");
        });
        via.spawn(settle()).await;
        assert_eq!((log.entries(), time::elapsed().is_zero()), (vec!["ready work"], true));
    });
}

#[test]
fn a_deferred_callback_may_use_tokio() {
    assert_correct(async |via| {
        let (sender, receiver) = oneshot::channel();
        via.detach(async move { defer(move || via.detach(async { sender.send(7).unwrap() })) });
        assert_eq!(receiver.await, Ok(7));
    });
}

#[test]
fn an_open_must_call_keeps_tokios_clock_going() {
    assert_correct(async |via| {
        let done = must_call(|()| assert_eq!(time::elapsed(), SECOND));
        via.detach(sleep(SECOND).map(done));
    });
}

#[test]
fn a_must_call_that_a_stuck_task_holds_is_never_called() {
    for via in Via::ALL {
        let failure = certain_failure(hosted(), async || {
            let done = must_call(|()| ());
            via.detach(pending().map(done));
        });
        assert_eq!(failure.kind(), FailureKind::NeverCalled);
    }
}
