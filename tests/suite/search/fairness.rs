//! A polite retry loop ends, whatever kind of choice it waits on and whatever steers the run.

use std::{
    cell::Cell,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use interleavings::{
    FailureKind, Harness, Search, async_wrap, choose, maybe_cancel, time, yield_now,
};

use crate::support::{assert_contains, harness, lost_update, only_failure};

const MILLI: Duration = Duration::from_millis(1);

#[track_caller]
fn assert_passes(harness: Harness, body: impl AsyncFn() + Sync) {
    let report = harness.explore(body).unwrap();
    assert_eq!(report.failed(), 0, "{report}");
}

#[test]
fn a_loop_that_never_awaits_does_not_block_diagnosis() {
    let waits: [fn(); 3] = [
        || while choose(3) == 0 {},
        || while choose(100) != 77 {},
        || while (0..4).any(|_| choose(2) == 0) {},
    ];
    for wait in waits {
        let report = harness().runs(20).explore(async || {
            wait();
            lost_update().await;
        });
        assert!(only_failure(&report.unwrap()).race().is_some());
    }
    let report = harness().runs(20).explore(async || {
        while maybe_cancel(async {}).await.is_some() {}
        lost_update().await;
    });
    assert!(only_failure(&report.unwrap()).race().is_some());
}

#[test]
fn a_flaky_mock_can_be_retried_under_the_exhaustive_search() {
    for (answers, success) in [(2, 0), (2, 1), (3, 0), (3, 2)] {
        for max_steps in [100, 1_000_000] {
            let harness = harness().search(Search::Exhaustive).max_steps(max_steps);
            assert_passes(harness.clone(), async || {
                while async_wrap(async { choose(answers) }).await != success {}
            });
            assert_passes(harness, async || while choose(answers) != success {});
        }
    }
}

#[test]
fn the_exhaustive_search_of_a_retry_loop_ends_and_admits_what_it_left_out() {
    let exhaustive = harness().search(Search::Exhaustive).runs(1_000);
    for success in [0, 1] {
        let report = exhaustive.clone().explore(async || while choose(2) != success {}).unwrap();
        assert!(report.runs() < 1_000 && report.failed() == 0 && !report.is_exhaustive());
        assert_contains(report, "left out unfair schedules");
    }
}

#[test]
fn a_replay_is_exact_as_far_as_it_was_recorded_and_fair_from_there() {
    let (zeros, retries) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let body = async || {
        zeros.store((0..3_000).filter(|_| choose(2) == 0).count(), Relaxed);
        while retries.load(Relaxed) > 0 && choose(2) == 0 {}
    };
    // It has 3,000 choices, none of them forced.
    let pinned = harness().replay("s1-00Ty3Wwt0HMs".parse().unwrap());
    assert_passes(pinned.clone(), body);
    assert_eq!(zeros.load(Relaxed), 3_000);
    retries.store(1, Relaxed);
    assert_passes(pinned, body);
}

async fn twenty_wraps() {
    for _ in 0..20 {
        async_wrap(async {}).await;
    }
}

#[test]
fn work_that_is_retried_until_it_is_not_cancelled_gets_done() {
    for search in [Search::Portfolio, Search::Random, Search::Exhaustive] {
        assert_passes(harness().search(search).max_steps(1_000), async || {
            while maybe_cancel(twenty_wraps()).await.is_none() {}
        });
    }
}

#[test]
fn work_that_is_retried_until_it_is_not_slow_gets_done() {
    assert_passes(harness().latency(1_000 * MILLI).max_steps(1_000), async || {
        while time::timeout(MILLI, twenty_wraps()).await.is_err() {}
    });
}

#[test]
fn a_failure_in_overtime_replays() {
    let body = async || {
        let mut attempts = 0;
        while maybe_cancel(twenty_wraps()).await.is_none() {
            attempts += 1;
        }
        assert!(attempts < 10);
    };
    let harness = harness().max_steps(100);
    let report = harness.clone().explore(body).unwrap();
    let schedule = only_failure(&report).schedule().unwrap().clone();
    assert_eq!(
        only_failure(&harness.replay(schedule).explore(body).unwrap()).kind(),
        FailureKind::Panic
    );
}

#[test]
fn a_loop_that_cannot_end_is_stopped_after_one_overtime() {
    let most = AtomicUsize::new(0);
    let report = harness().max_steps(500).diagnose(false).explore(async || {
        for turn in 1.. {
            maybe_cancel(async {}).await;
            most.fetch_max(turn, Relaxed);
            yield_now().await;
        }
    });
    assert_eq!(only_failure(&report.unwrap()).kind(), FailureKind::StepLimit);
    assert_eq!(most.into_inner(), 1_000);
}

#[test]
fn a_low_step_limit_does_not_make_the_clock_creep_sooner() {
    for max_steps in [1_000, 30_000] {
        assert_passes(harness().runs(3).max_steps(max_steps), async || {
            let work = async {
                for _ in 0..max_steps - 10 {
                    yield_now().await;
                }
            };
            time::timeout(MILLI, work).await.unwrap();
        });
    }
}

#[test]
fn a_spin_on_a_short_timer_ends_under_a_low_step_limit() {
    assert_passes(harness().runs(10).max_steps(1_000), async || {
        let is_set = Cell::new(false);
        let spin = async {
            while !is_set.get() {
                yield_now().await;
            }
        };
        futures::join!(spin, async {
            time::sleep(3 * MILLI).await;
            is_set.set(true);
        });
    });
}
