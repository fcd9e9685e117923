//! A failure's schedule is short, whichever seed found it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use interleavings::{Failure, spawn, yield_now};

use super::{
    assert_race, diagnoses,
    programs::{Crowd, busy, place_in_crowd},
};
use crate::support::{assert_contains, explore, harness, lost_update, only_failure};

fn forced_choices(failure: &Failure) -> usize {
    failure.schedule().unwrap_or_else(|| panic!("no schedule in:\n{failure}")).forced_choices()
}

#[test]
fn a_lost_update_among_twenty_bystanders_takes_at_most_four_forced_choices() {
    let usual = Crowd::USUAL;
    let crowds = [
        usual,
        Crowd { racers: [0, 21], padding: 10, ..usual },
        Crowd { racers: [20, 21], is_spawned: false, ..usual },
    ];
    for crowd in crowds {
        for failure in diagnoses(harness(), 3, async || crowd.run().await) {
            assert!(forced_choices(&failure) <= 4, "{crowd:?}\n{failure}");
            assert_race(&failure, &place_in_crowd("read"), &place_in_crowd("write"));
        }
    }
}

#[test]
fn fifty_like_tasks_shrink_to_the_two_that_matter() {
    let body = async || {
        let (announced, filled) = (Rc::new(Cell::new(false)), Rc::new(Cell::new(false)));
        for _ in 0..50 {
            let (announced, filled) = (Rc::clone(&announced), Rc::clone(&filled));
            spawn(async move {
                yield_now().await;
                announced.set(true);
                yield_now().await;
                filled.set(true);
            });
        }
        spawn(async move {
            busy(2).await;
            assert!(filled.get() || !announced.get());
        });
    };
    for failure in diagnoses(harness(), 8, body) {
        assert!(forced_choices(&failure) <= 2, "{failure}");
    }
}

#[test]
fn a_failure_of_the_plain_order_needs_no_forced_choice() {
    let report = explore(async || {
        let task = spawn(busy(3));
        busy(3).await;
        assert!(task.is_finished());
    });
    assert_eq!(forced_choices(only_failure(&report)), 0);
}

#[test]
fn the_schedule_leads_to_the_message_that_is_shown() {
    for failure in diagnoses(harness(), 12, lost_update) {
        let replay = harness().replay(failure.schedule().unwrap().clone());
        assert_eq!(
            only_failure(&replay.explore(lost_update).unwrap()).message(),
            failure.message()
        );
    }
}

#[test]
fn a_message_that_spells_out_the_order_does_not_keep_the_schedule_long() {
    let body = async || {
        let log = RefCell::new(String::new());
        let write = async |letter| {
            for _ in 0..12 {
                yield_now().await;
                log.borrow_mut().push(letter);
            }
        };
        futures::join!(write('a'), write('b'));
        assert!(!log.borrow().contains("aba"), "log {}", log.borrow());
    };
    let failures = diagnoses(harness(), 10, body);
    assert!(failures.iter().all(|failure| forced_choices(failure) <= 4));
    let says_more = |failure: &Failure| failure.to_string().contains("shorter order says: log ");
    assert!(failures.iter().any(says_more));
}

#[test]
fn shrinking_keeps_to_one_bug_where_the_plain_order_has_another() {
    let report = explore(async || {
        lost_update().await;
        panic!("later");
    });
    assert_eq!(report.failures().len(), 2);
    for failure in report.failures() {
        assert_eq!(forced_choices(failure) == 0, failure.message() == "later");
        // No run passes, so no swap can be said to cure either.
        assert!(failure.race().is_none(), "{failure}");
    }
}

#[test]
fn diagnosis_changes_no_count_and_gives_the_same_answer_twice() {
    let (report, again) = (explore(lost_update), explore(lost_update));
    let bare = harness().diagnose(false).explore(lost_update).unwrap();
    assert_eq!(report.failing_seeds(), bare.failing_seeds());
    assert_eq!((report.runs(), report.distinct_orders()), (bare.runs(), bare.distinct_orders()));
    assert_eq!(only_failure(&report).count(), only_failure(&bare).count());
    assert_eq!(only_failure(&report).schedule(), only_failure(&again).schedule());
}

#[test]
fn nothing_is_repeated_for_a_pass_or_with_diagnosis_off() {
    let starts = AtomicU64::new(0);
    let start = || starts.fetch_add(1, Relaxed);
    explore(async || {
        start();
        futures::join!(yield_now(), yield_now());
    });
    assert_eq!(starts.swap(0, Relaxed), 100);

    let report = harness().diagnose(false).explore(async || {
        start();
        lost_update().await;
    });
    assert_eq!(starts.into_inner(), 100);
    let failure = only_failure(report.as_ref().unwrap());
    assert_eq!((failure.is_reproducible(), failure.schedule(), failure.race()), (None, None, None));
}

#[test]
fn a_run_too_long_to_shrink_says_that_diagnosis_stopped_early() {
    let body = async || {
        busy(21_000).await;
        futures::join!(yield_now(), yield_now());
        panic!("at last");
    };
    let report = harness().runs(1).explore(body).unwrap();
    assert_eq!(only_failure(&report).is_reproducible(), Some(true));
    assert_contains(&report, "stopped early");
    assert!(!explore(lost_update).to_string().contains("stopped early"));
}
