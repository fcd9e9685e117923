//! A run ends cleanly, however it ends.

use std::{
    future::pending,
    panic::catch_unwind,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures::FutureExt;
use interleavings::{FailureKind, async_wrap, choose, defer, spawn, time, yield_now};

use super::{OnDrop, SECOND, never_fails};
use crate::support::{assert_contains, explore, harness, only_failure};

/// Keeps `value` in a task that never ends.
fn leave_in_a_task(value: impl Sized + 'static) {
    spawn(pending::<()>().map(move |()| drop(value)));
}

#[test]
fn ready_work_goes_on_after_the_body_and_its_failure_is_labelled() {
    let report = explore(async || {
        spawn(async_wrap(yield_now()).map(|()| panic!("late")));
    });
    assert_eq!(report.failed(), 100);
    assert_contains(only_failure(&report), "after the body had returned");
}

#[test]
fn background_tasks_are_dropped_and_that_is_no_failure() {
    let held = Arc::new(());
    let report = harness().runs(3).explore(async || {
        assert_eq!(Arc::strong_count(&held), 1);
        leave_in_a_task(held.clone());
        spawn(time::sleep(SECOND).map(|()| panic!("the clock has stopped")));
        spawn(async {
            loop {
                yield_now().await;
            }
        });
    });
    assert_eq!((report.unwrap().failed(), Arc::strong_count(&held)), (0, 1));
}

#[test]
fn a_destructor_that_panics_in_a_failed_run_does_not_hide_the_failure() {
    let report = explore(async || {
        leave_in_a_task(OnDrop(|| panic!("second")));
        leave_in_a_task(OnDrop(|| panic!("third")));
        let _in_body = OnDrop(|| panic!("fourth"));
        spawn(async { panic!("first") });
        pending::<()>().await;
    });
    assert_eq!((report.failed(), only_failure(&report).message()), (100, "first"));
}

#[test]
fn a_destructor_that_panics_in_a_passing_run_fails_it() {
    let report = explore(async || leave_in_a_task(OnDrop(|| panic!("unflushed"))));
    assert_contains(only_failure(&report), "as the remaining tasks were dropped");
}

#[test]
fn a_payload_whose_destructor_panics_is_one_failure() {
    let report = explore(async || std::panic::panic_any(OnDrop(|| panic!("again"))));
    assert_eq!((report.failed(), only_failure(&report).kind()), (100, FailureKind::Panic));
}

#[test]
fn destructors_that_spawn_for_ever_are_cut_off() {
    struct Respawn;
    impl Drop for Respawn {
        fn drop(&mut self) {
            leave_in_a_task(Respawn);
        }
    }
    assert_eq!(harness().runs(1).explore(async || drop(Respawn)).unwrap().passed(), 1);
}

#[test]
fn a_panic_that_the_code_catches_is_no_failure() {
    never_fails(async || {
        assert!(catch_unwind(|| panic!("in the body")).is_err());
        let task = spawn(async { panic!("in a task") }.catch_unwind());
        assert!(task.await.unwrap().is_err());
    });
}

#[test]
fn a_caught_panic_does_not_lend_its_place_to_a_later_one() {
    let line = line!() + 3;
    let report = explore(async || {
        drop(catch_unwind(|| panic!("same words")));
        panic!("same words")
    });
    assert_contains(only_failure(&report), format!("panic at {}", super::place(line)));
}

#[test]
fn deferred_callbacks_are_delivered_even_from_the_last_destructor() {
    let delivered = Arc::new(AtomicU64::new(0));
    let report = explore(async || {
        let delivered = delivered.clone();
        let deliver = move || {
            let delivered = delivered.clone();
            defer(move || _ = delivered.fetch_add(1, Relaxed));
        };
        deliver();
        leave_in_a_task(OnDrop(deliver));
    });
    assert_eq!((report.failed(), delivered.load(Relaxed)), (0, 200));
}

#[test]
fn the_run_after_any_failure_starts_clean() {
    let held = Arc::new(());
    let report = harness().max_steps(500).diagnose(false).explore(async || {
        assert!(Arc::strong_count(&held) == 1 && time::elapsed().is_zero(), "unclean");
        leave_in_a_task(held.clone());
        time::sleep(SECOND).await;
        match choose(7) {
            0 => panic!("panic"),
            1 => return Err("error"),
            2 => pending().await,
            3 => loop {
                yield_now().await;
            },
            4 => drop(interleavings::must_call(|()| {})),
            5 => [(), ()].into_iter().for_each(interleavings::must_call(|()| {})),
            _ => {}
        }
        Ok(())
    });
    let report = report.unwrap();
    assert!(report.failures().len() == 6 && report.passed() > 0, "{report}");
    assert!(report.failures().iter().all(|failure| failure.message() != "unclean"));
}
