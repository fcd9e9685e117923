//! Results that vary by themselves get an error of their own, and never the alarm.

use std::{
    fmt::Debug,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use interleavings::{Operations, choose, rng, time};

use crate::support::{assert_contains, explore, harness};

/// Checks every failing run, and not only the one that a report shows.
#[track_caller]
fn is_told_apart<R>(call: impl AsyncFn() -> R + Copy + Send + Sync + 'static)
where
    R: PartialEq + Debug + Send + 'static,
{
    let check = async || {
        Operations::new(async || ())
            .op("make", [()], async move |(), ()| call().await)
            .check()
            .await;
    };
    let reports = (0..30).map(|seed| harness().runs(1).seed(seed).diagnose(false).explore(check));
    let failures = Vec::from_iter(reports.flat_map(|report| report.unwrap().failures().to_vec()));
    assert!(!failures.is_empty());
    for failure in failures {
        assert_contains(failure.message(), "results differ between two equal sequential runs");
        assert_contains(failure.message(), "Leave what varies out of the results");
    }
}

#[test]
fn the_report_speaks_of_no_race() {
    let make = async |(): &(), ()| rng().next_u64();
    let report =
        explore(async || Operations::new(async || ()).op("make", [()], make).check().await);
    assert!(report.to_string().starts_with("cannot be checked: results varied"), "{report}");
}

#[test]
fn a_random_id() {
    is_told_apart(async || rng().next_u64());
}

#[test]
fn the_toss_of_a_coin() {
    is_told_apart(async || choose(2));
}

#[test]
fn a_time_in_whole_seconds() {
    is_told_apart(async || {
        time::sleep(Duration::from_millis(300)).await;
        time::elapsed().as_secs()
    });
}

#[test]
fn a_time_that_the_calls_leave_standing() {
    is_told_apart(async || time::elapsed().as_secs());
}

#[test]
fn a_counter_that_all_states_share() {
    static LAST: AtomicU64 = AtomicU64::new(0);
    is_told_apart(async || LAST.fetch_add(1, SeqCst));
}
