//! Code that must raise no alarm, although its calls wait, tick, spin or hinder each other.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use interleavings::{Error, Operations, spawn, time, yield_now};
use tokio::sync::{Barrier, Mutex, Notify, Semaphore, mpsc, oneshot};

use crate::support::{assert_contains, harness};

#[track_caller]
fn passes(runs: u64, check: impl AsyncFn() + Sync) {
    let report = harness().runs(runs).explore(check).unwrap();
    assert_eq!(report.failed(), 0, "{report}");
}

#[test]
fn a_fair_semaphore_whose_waiters_hold_permits_back() {
    passes(1_000, async || {
        Operations::new(async || Semaphore::new(1))
            .op("acquire", 1..=2, async |it, count| it.acquire_many(count).await.unwrap().forget())
            .cancel_safe()
            .op("try_acquire", [()], async |it, ()| it.try_acquire().map(|it| it.forget()))
            .op("add", 1..=2, async |it, count| it.add_permits(count))
            .op("available", [()], async |it, ()| it.available_permits())
            .check()
            .await;
    });
}

#[test]
fn a_bounded_channel() {
    passes(1_000, async || {
        let channel = async || {
            let (sender, receiver) = mpsc::channel(1);
            (sender, Mutex::new(receiver))
        };
        Operations::new(channel)
            .op("send", 1..=2, async |(sender, _), item| sender.send(item).await)
            .cancel_safe()
            .op("try_send", [3], async |(sender, _), item| sender.try_send(item))
            .op("recv", [()], async |(_, receiver), ()| receiver.lock().await.recv().await)
            .cancel_safe()
            .check()
            .await;
    });
}

#[test]
fn calls_that_return_only_together() {
    passes(300, async || {
        Operations::new(async || (Barrier::new(2), Notify::new()))
            .op("meet", [()], async |(barrier, _), ()| barrier.wait().await.is_leader())
            .op("listen", [()], async |(_, notify), ()| notify.notified().await)
            .op("announce", [()], async |(_, notify), ()| notify.notify_waiters())
            .check()
            .await;
    });
}

#[test]
fn an_actor_that_does_a_dropped_calls_work_later() {
    let start = async || {
        let (sender, mut requests) = mpsc::unbounded_channel::<(u32, oneshot::Sender<u32>)>();
        spawn(async move {
            let mut total = 0;
            while let Some((amount, reply)) = requests.recv().await {
                time::sleep(Duration::from_secs(1)).await;
                total += amount;
                let _ = reply.send(total);
            }
        });
        sender
    };
    passes(300, async || {
        Operations::new(start)
            .op("add", 0..3, async |actor, amount| {
                let (reply, total) = oneshot::channel();
                actor.send((amount, reply)).unwrap();
                total.await
            })
            .cancellable()
            .check()
            .await;
    });
}

#[test]
fn a_call_that_waits_beside_a_timer_that_ticks() {
    let start = async || {
        let semaphore = Arc::new(Semaphore::new(1));
        let weak = Arc::downgrade(&semaphore);
        spawn(async move {
            while weak.strong_count() > 0 {
                time::sleep(Duration::from_millis(1)).await;
            }
        });
        semaphore
    };
    passes(10, async || {
        Operations::new(start)
            .op("acquire", [()], async |it, ()| it.acquire().await.unwrap().forget())
            .op("add", [()], async |it, ()| it.add_permits(1))
            .check()
            .await;
    });
}

#[test]
fn calls_that_spin_until_another_has_slept() {
    let add = async |(lock, count): &(AtomicU32, AtomicU32), ()| {
        while lock.swap(1, SeqCst) == 1 {
            yield_now().await;
        }
        let seen = count.load(SeqCst);
        time::sleep(Duration::from_secs(60)).await;
        count.store(seen + 1, SeqCst);
        lock.store(0, SeqCst);
        seen
    };
    let check = async || {
        let counter = Operations::new(async || Default::default());
        counter.op("add", [()], add).calls(1).check().await;
    };
    passes(12, check);
}

#[test]
fn a_call_that_outlasts_the_patience_is_no_silent_pass() {
    let slow = || {
        let day = Duration::from_secs(24 * 3600);
        Operations::new(async || ()).op("sleep", [()], async move |(), ()| time::sleep(day).await)
    };
    let error = harness().runs(20).explore(async || slow().check().await).unwrap_err();
    assert!(matches!(error, Error::NeverTrue { .. }), "{error}");
    assert_contains(error, "a call of an operation returns");
    let patience = Duration::from_secs(48 * 3600);
    harness().runs(20).explore(async || slow().patience(patience).check().await).unwrap();
}

#[test]
#[cfg(feature = "tokio")]
fn a_mutex_that_is_held_across_a_sleep_in_tokio() {
    let add = async |count: &Mutex<u32>, amount| {
        let mut count = count.lock().await;
        let seen = *count;
        tokio::time::sleep(Duration::from_millis(5)).await;
        *count = seen + amount;
        seen
    };
    let check = async || {
        Operations::new(async || Mutex::new(0)).op("add", 1..=2, add).cancel_safe().check().await;
    };
    let report = harness().tokio().runs(300).explore(check).unwrap();
    assert_eq!(report.failed(), 0, "{report}");
}

#[test]
fn a_scenario_with_too_many_orders_is_left_unjudged_with_a_warning() {
    // Only the order in which the calls take effect explains the log, and no result hints at it.
    let append = async |log: &std::sync::Mutex<Vec<u32>>, entry| {
        time::sleep(Duration::from_secs(u64::from(entry % 7))).await;
        log.lock().unwrap().push(entry);
        time::sleep(Duration::from_secs(u64::from(60 - 2 * (entry % 7)))).await;
    };
    let start = async || {
        for _ in 0..100 {
            yield_now().await;
        }
        Default::default()
    };
    let check = async || {
        let log = Operations::new(start).op("append", 0..100, append).callers(6).calls(1);
        log.op("read", [()], async |log, ()| log.lock().unwrap().clone()).check().await;
    };
    let report = harness().runs(60).explore(check).unwrap();
    assert_eq!(report.failed(), 0, "{report}");
    assert_contains(report, "warning: Some scenarios of an `Operations` were left unjudged");
}
