//! What a report counts, how it groups failures, and what it calls the result.

use std::{
    panic::catch_unwind,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use interleavings::{FailureKind, choose, rng, test, yield_now};

use crate::support::{assert_contains, explore, harness, lost_update, only_failure};

#[test]
fn the_three_cases_are_told_apart_in_words() {
    let race = explore(lost_update);
    assert_contains(&race, format!("race: {} of 100 runs failed", race.failed()));
    assert_contains(explore(yield_now), "all 100 runs passed");
    assert_contains(explore(async || todo!()), "plainly broken: all 100 runs failed");
}

#[test]
fn the_counts_agree_with_what_the_body_did() {
    let (runs, failures) = (AtomicU64::new(0), AtomicU64::new(0));
    let report = harness().runs(80).diagnose(false).explore(async || {
        runs.fetch_add(1, Relaxed);
        if choose(4) == 0 {
            panic!("failure {}", failures.fetch_add(1, Relaxed));
        }
    });
    let (report, failed) = (report.unwrap(), failures.into_inner());
    assert_eq!((report.runs(), runs.into_inner()), (80, 80));
    assert_eq!((report.failed(), report.passed()), (failed, 80 - failed));
    assert_eq!(report.pass_rate(), (80 - failed) as f64 / 80.0);
    assert_eq!(report.failing_seeds().len() as u64, failed);
    assert_eq!(only_failure(&report).seeds(), report.failing_seeds());
    assert_eq!(only_failure(&report).message(), "failure 0");
}

#[test]
fn every_failing_seed_fails_alone() {
    let report = explore(lost_update);
    assert!(report.failed() > 0);
    for &seed in report.failing_seeds() {
        let alone = harness().runs(1).seed(seed).diagnose(false).explore(lost_update).unwrap();
        assert_eq!(alone.failing_seeds(), [seed]);
    }
}

#[test]
fn panics_are_grouped_by_line_and_not_by_message() {
    let report = explore(async || match choose(3) {
        0 => panic!("same"),
        1 => panic!("same"),
        _ => panic!("{}", ["one", "other"][choose(2)]),
    });
    assert_eq!(report.failures().len(), 3);
    assert_eq!(report.failures().iter().map(|failure| failure.count()).sum::<u64>(), 100);
    assert!(report.failures()[0].seeds()[0] == report.failing_seeds()[0]);
}

#[test]
fn errors_are_grouped_by_their_text_without_its_digits() {
    let report = explore(async || {
        let inner = Err::<(), _>(format!("{} {}", ["lost", "late"][choose(2)], rng().next_u32()));
        Ok::<_, ()>(inner)
    });
    assert_eq!(report.failures().len(), 2);
    assert!(report.failures().iter().all(|failure| failure.kind() == FailureKind::Error));
}

#[test]
fn a_report_keeps_at_most_100_groups_and_10_000_seeds() {
    let report = harness()
        .runs(10_050)
        .diagnose(false)
        .explore(async || Err::<(), _>("x".repeat(choose(120))));
    let report = report.unwrap();
    assert_eq!((report.failed(), report.failures().len()), (10_050, 100));
    assert_eq!(report.failing_seeds().len(), 10_000);
}

#[test]
fn test_panics_with_the_text_of_the_report() {
    let message = catch_unwind(|| harness().test(lost_update)).unwrap_err();
    assert_contains(
        message.downcast::<String>().unwrap(),
        explore(lost_update).failures()[0].message(),
    );
}

#[test]
#[should_panic = "out of stock"]
fn should_panic_sees_the_message_of_the_body() {
    test(10, 0, async || panic!("out of stock"));
}
