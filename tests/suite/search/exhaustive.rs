use std::{cell::Cell, collections::BTreeSet};

use interleavings::{
    Harness, Search, async_callback, async_wrap, choose, maybe_cancel, spawn, yield_now,
};

use super::{Log, Logged, logged};
use crate::support::{assert_contains, harness, lost_update, only_failure};

fn exhaustive() -> Harness {
    harness().search(Search::Exhaustive).runs(1_000_000)
}

fn distinct(logs: &[String]) -> usize {
    BTreeSet::from_iter(logs).len()
}

async fn two_tasks_of_three_steps(log: Log) {
    for name in ["a", "b"] {
        let log = log.clone();
        spawn(async move {
            log.note(name);
            for _ in 0..2 {
                yield_now().await;
                log.note(name);
            }
        });
    }
}

#[test]
fn sees_all_5040_orders_of_seven_callbacks() {
    let Logged { report, logs } = logged(exhaustive(), async |log| {
        for number in 0..7 {
            let log = log.clone();
            async_callback(move |()| log.note(number))(());
        }
    });
    assert_eq!(distinct(&logs), 5_040);
    assert!(report.is_exhaustive());
}

#[test]
fn sees_every_order_of_wraps_in_one_task() {
    let Logged { logs, .. } = logged(exhaustive(), async |log| {
        let call = async |number| log.note(async_wrap(async { number }).await);
        futures::future::join_all((0..3).map(call)).await;
    });
    assert_eq!(distinct(&logs), 6);
}

#[test]
fn visits_each_schedule_once() {
    let Logged { report, logs } = logged(exhaustive(), two_tasks_of_three_steps);
    // Three of the six steps are the first task's.
    assert_eq!((logs.len(), distinct(&logs), report.distinct_orders()), (20, 20, 20));
    assert_contains(report, "The search was exhaustive: it covered every order at awaits");
}

#[test]
fn covers_choices_and_cancellation() {
    let Logged { logs, .. } = logged(exhaustive(), async |log| {
        log.note(choose(2));
        let steps = async {
            log.note("a");
            yield_now().await;
            log.note("b");
        };
        maybe_cancel(steps).await;
    });
    let seen = BTreeSet::from_iter(logs.iter().map(String::as_str));
    assert_eq!(seen, BTreeSet::from(["0", "0a", "0ab", "1", "1a", "1ab"]));
}

#[test]
fn is_exhaustive_only_if_the_runs_were_enough() {
    let with_runs = |runs| logged(exhaustive().runs(runs), two_tasks_of_three_steps).report;
    assert!(with_runs(20).is_exhaustive());
    let short = with_runs(19);
    assert_eq!((short.runs(), short.is_exhaustive()), (19, false));
    assert_contains(short, "warning: The exhaustive search did not finish");
}

#[test]
fn a_sample_is_never_called_exhaustive() {
    assert!(!logged(harness().runs(1_000), two_tasks_of_three_steps).report.is_exhaustive());
}

#[test]
fn a_failure_has_no_seed_and_replays_by_schedule() {
    for diagnose in [false, true] {
        let report = exhaustive().diagnose(diagnose).explore(lost_update).unwrap();
        assert!(report.failed() > 0 && report.passed() > 0 && report.failing_seeds().is_empty());
        let schedule = only_failure(&report).schedule().unwrap().clone();
        assert_eq!(harness().replay(schedule).explore(lost_update).unwrap().failed(), 1);
    }
}

#[test]
fn a_spin_wait_ends_and_the_search_admits_what_it_left_out() {
    let report = exhaustive().explore(async || {
        let is_set = Cell::new(false);
        let spin = async {
            while !is_set.get() {
                yield_now().await;
            }
        };
        futures::join!(spin, async {
            yield_now().await;
            is_set.set(true);
        });
    });
    let report = report.unwrap();
    assert_eq!((report.failed(), report.is_exhaustive()), (0, false));
    assert_contains(report, "left out unfair schedules");
}
