//! Deadlocks and endless loops are explained, and polite spin-waits are neither.

use std::{cell::Cell, future::pending, rc::Rc, task::Poll, time::Duration};

use futures::{FutureExt, future::poll_fn, join};
use interleavings::{FailureKind, async_wrap, spawn, time, yield_now};

use super::{all_settings, place};
use crate::support::{assert_contains, explore, harness, only_failure};

#[test]
fn a_deadlock_lists_each_stuck_task_and_where_it_was_spawned() {
    let line = line!() + 2;
    let report = explore(async || {
        let first = spawn(pending::<()>());
        let second = spawn(first);
        spawn(async {});
        drop(second.await);
    });
    let failure = only_failure(&report);
    assert_eq!((failure.kind(), failure.count()), (FailureKind::Deadlock, 100));
    assert_contains(failure, format!("spawned at {}", place(line)));
    assert_contains(failure, format!("spawned at {}", place(line + 1)));
    assert!(!failure.message().contains(&place(line + 2)), "{failure}");
}

#[test]
fn an_endless_loop_names_who_spun_and_who_was_stuck_and_the_cure() {
    let line = line!() + 2;
    let report = harness().runs(1).diagnose(false).explore(async || {
        let stuck = spawn(pending::<()>());
        while !stuck.is_finished() {
            yield_now().await;
        }
    });
    let report = report.unwrap();
    let failure = only_failure(&report);
    assert_eq!(failure.kind(), FailureKind::StepLimit);
    let (spinning, stuck) = failure.message().split_once("stuck meanwhile").unwrap();
    assert_contains(spinning, "1000000 steps");
    assert_contains(spinning, place(line + 2));
    assert_contains(stuck, place(line));
    assert_contains(stuck, "max_steps");
}

/// Waits for another task, pausing with `pause`.
fn spin_wait_ends(pause: impl AsyncFn() + Sync) {
    for settings in all_settings() {
        let report = settings.clone().runs(8).max_steps(4_000).explore(async || {
            let is_set = Rc::new(Cell::new(false));
            let flag = is_set.clone();
            spawn(yield_now().then(|()| yield_now()).map(move |()| flag.set(true)));
            let spin = async || {
                while !is_set.get() {
                    pause().await;
                }
            };
            join!(spin(), spin());
        });
        let report = report.unwrap();
        assert_eq!(report.failed(), 0, "{settings:?}\n{report}");
    }
}

#[test]
fn a_spin_wait_that_yields_ends() {
    spin_wait_ends(yield_now);
}

#[test]
fn a_spin_wait_on_a_wrapped_call_ends() {
    spin_wait_ends(async || async_wrap(async {}).await);
}

#[test]
fn a_spin_wait_that_sleeps_for_no_time_ends() {
    spin_wait_ends(async || time::sleep(Duration::ZERO).await);
}

#[test]
fn a_spin_wait_that_wakes_itself_ends() {
    spin_wait_ends(async || {
        let mut has_yielded = false;
        poll_fn(|cx| {
            cx.waker().wake_by_ref();
            if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    });
}

#[test]
fn a_spin_wait_on_a_short_timer_ends() {
    let report = harness().runs(2).explore(async || {
        let timer = spawn(time::sleep(Duration::from_millis(100)));
        while !timer.is_finished() {
            yield_now().await;
        }
    });
    assert_eq!(report.unwrap().failed(), 0);
}
