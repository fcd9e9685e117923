//! The waker contract, and wakers that come from another run or another thread.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    sync::Mutex,
    task::{Poll, Waker},
    thread,
};

use futures::{FutureExt, channel::oneshot, join};
use interleavings::{FailureKind, Report, async_wrap, settle, spawn, time, yield_now};

use super::SECOND;
use crate::support::{assert_contains, explore, harness, only_failure};

async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Checks that `body` passes by default, and reports on it with strict wakers.
fn only_when_strict(body: impl AsyncFn() + Sync) -> Report {
    assert_eq!(explore(&body).failed(), 0);
    harness().strict_wakers(true).explore(body).unwrap()
}

#[test]
fn strict_wakers_catch_a_future_that_keeps_its_first_waker() {
    for is_wrapped in [false, true] {
        let report = only_when_strict(async || {
            let (is_set, waker) = (Cell::new(false), RefCell::new(None));
            let wait = poll_fn(|cx| {
                waker.borrow_mut().get_or_insert_with(|| cx.waker().clone());
                if is_set.get() { Poll::Ready(()) } else { Poll::Pending }
            });
            let wait =
                if is_wrapped { async_wrap(wait).left_future() } else { wait.right_future() };
            let set = settle().map(|()| {
                is_set.set(true);
                waker.take().map(Waker::wake)
            });
            join!(wait, set);
        });
        assert_eq!(only_failure(&report).kind(), FailureKind::Deadlock);
        assert_contains(&report, "only the newest one counts");
    }
}

#[test]
fn strict_wakers_catch_a_future_that_takes_any_poll_for_a_wake_up() {
    let report = only_when_strict(async || {
        let mut has_waited = false;
        poll_fn(|cx| {
            if std::mem::replace(&mut has_waited, true) {
                return Poll::Ready(());
            }
            let waker = cx.waker().clone();
            spawn(time::sleep(SECOND).map(|()| waker.wake()));
            Poll::Pending
        })
        .await;
        assert_eq!(time::elapsed(), SECOND);
    });
    assert_eq!(only_failure(&report).kind(), FailureKind::Panic);
}

#[test]
fn a_waker_from_an_earlier_run_or_harness_does_nothing() {
    let kept = Mutex::new(Vec::<Waker>::new());
    let body = async || {
        let polls = std::rc::Rc::new(Cell::new(0));
        let counted = polls.clone();
        spawn(poll_fn(move |_| {
            counted.set(counted.get() + 1);
            Poll::<()>::Pending
        }));
        settle().await;
        kept.lock().unwrap().iter().for_each(Waker::wake_by_ref);
        settle().await;
        assert_eq!(polls.get(), 1);
        let wakers = [own_waker().await, spawn(own_waker()).await.unwrap()];
        kept.lock().unwrap().extend(wakers);
    };
    for report in [explore(body), explore(body)] {
        assert!(report.failed() == 0 && !report.to_string().contains("thread"), "{report}");
    }
    kept.into_inner().unwrap().into_iter().for_each(Waker::wake);
}

#[test]
fn a_wake_up_from_another_thread_arrives_and_is_reported() {
    let report = harness().runs(10).explore(async || {
        let (sender, receiver) = oneshot::channel();
        let send = settle().map(|()| thread::spawn(|| sender.send(7)).join().unwrap());
        assert_eq!(join!(async_wrap(receiver), send), (Ok(7), Ok(())));
    });
    let report = report.unwrap();
    assert_eq!(report.failed(), 0);
    assert_contains(&report, "woken from another OS thread");
}

#[test]
fn threads_may_use_wakers_while_runs_and_harnesses_come_and_go() {
    let (sender, receiver) = std::sync::mpsc::channel::<Waker>();
    let waking = thread::spawn(move || {
        for waker in receiver {
            (0..20).for_each(|_| waker.wake_by_ref());
        }
    });
    for _ in 0..5 {
        let report = explore(async || {
            sender.send(async_wrap(own_waker()).await).unwrap();
            join!(yield_now(), async_wrap(yield_now()));
        });
        assert_eq!(report.failed(), 0, "{report}");
    }
    drop(sender);
    waking.join().unwrap();
}

#[test]
fn a_must_call_that_another_thread_calls_is_reported_too() {
    let report = harness().runs(3).explore(async || {
        let done = interleavings::must_call(|()| {});
        thread::spawn(move || done(())).join().unwrap();
        yield_now().await;
    });
    assert_contains(report.unwrap(), "another OS thread");
}
