//! Settings that are given in code.

use std::{panic::catch_unwind, time::Duration};

use interleavings::{Error, FailureKind, Harness, yield_now};

use crate::support::{assert_contains, harness, only_failure};

#[test]
fn a_bad_setting_is_an_error_that_names_it_before_any_run() {
    let refused = [
        ("runs = 0", harness().runs(0)),
        ("max_steps = 0", harness().max_steps(0)),
        ("jobs = 0", harness().jobs(0)),
        ("jobs = 100000", harness().jobs(100_000)),
        ("timeout = 0", harness().timeout(Duration::ZERO)),
        ("time_budget = 0", harness().time_budget(Duration::ZERO)),
    ];
    for (setting, harness) in refused {
        let error = harness.explore(yield_now).unwrap_err();
        assert!(matches!(error, Error::Setting { .. }));
        assert_contains(&error, setting);
        let message = catch_unwind(|| harness.test(yield_now)).unwrap_err();
        assert_eq!(message.downcast_ref(), Some(&error.to_string()));
    }
}

#[test]
fn the_first_run_has_the_given_seed_whatever_it_is() {
    let first_seed =
        |harness: Harness| harness.runs(3).explore(async || todo!()).unwrap().failing_seeds()[0];
    assert_eq!(first_seed(Harness::default().ignore_env()), 0);
    for seed in [7, 0xFFFE << 48, u64::MAX] {
        assert_eq!(first_seed(harness().seed(seed)), seed);
    }
}

#[test]
fn a_run_may_take_exactly_its_limit_of_steps() {
    let two_steps = |limit| harness().max_steps(limit).explore(yield_now).unwrap();
    assert_eq!(only_failure(&two_steps(1)).kind(), FailureKind::StepLimit);
    assert_eq!((two_steps(2).failed(), two_steps(u64::MAX).failed()), (0, 0));
}

#[test]
fn the_longest_times_do_not_overflow() {
    let unhurried = harness().runs(5).timeout(Duration::MAX).time_budget(Duration::MAX);
    assert_eq!(unhurried.explore(yield_now).unwrap().passed(), 5);
}
