//! A failure that the seed does not decide is reported as such, and nothing is claimed about it.

use std::{
    cell::RefCell,
    collections::HashSet,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures::{FutureExt, future::join_all};
use interleavings::{Report, Search, async_wrap, time, yield_now};

use crate::support::{assert_contains, explore, harness, lost_update, only_failure};

#[track_caller]
fn assert_not_reproducible(report: &Report) {
    let failure = only_failure(report);
    assert_eq!(failure.is_reproducible(), Some(false), "{report}");
    assert_eq!((failure.race(), failure.schedule()), (None, None));
    assert_contains(report, "depends on something that the seed does not control");
    for cause in
        ["HashMap", "futures::select!", "tokio::select!", "rand", "clock", "threads", "state"]
    {
        assert_contains(report, cause);
    }
    assert_contains(report, "only by leaving orders untried");
}

#[test]
fn a_failure_that_the_seed_decides_is_reproducible() {
    let report = explore(lost_update);
    assert_eq!(only_failure(&report).is_reproducible(), Some(true));
    assert!(!report.to_string().contains("HashMap"));
}

#[test]
fn a_message_that_varies_is_no_reason_for_doubt() {
    let started = Instant::now();
    let report = explore(async || panic!("after {:?}", started.elapsed()));
    assert_eq!(only_failure(&report).is_reproducible(), Some(true));
}

#[test]
fn a_difference_in_any_one_of_four_repeats_is_shown_at_its_step() {
    for odd_one in 1..=4 {
        let starts = AtomicU64::new(0);
        let body = async || {
            yield_now().await;
            if starts.fetch_add(1, Relaxed) == odd_one {
                yield_now().await; // <odd>
            } else {
                yield_now().await; // <usual>
            }
            panic!("either way");
        };
        let report = harness().runs(1).explore(body).unwrap();
        assert_not_reproducible(&report);
        for part in ["first differ at step 3".to_owned(), place!("odd"), place!("usual")] {
            assert_contains(&report, part);
        }
    }
}

#[test]
fn repeats_that_agree_by_chance_do_not_lead_to_a_made_up_race() {
    let starts = AtomicU64::new(0);
    let body = async || {
        let start = starts.fetch_add(1, Relaxed);
        futures::join!(yield_now(), yield_now());
        assert!(start > 4 && !start.is_multiple_of(3));
    };
    assert_not_reproducible(&harness().runs(1).explore(body).unwrap());
}

#[test]
fn state_that_only_the_first_run_finds_is_noticed() {
    static STARTS: AtomicU64 = AtomicU64::new(0);
    let report = explore(async || assert_ne!(STARTS.fetch_add(1, Relaxed), 0));
    assert_not_reproducible(&report);
    assert_contains(&report, "differ from the first run");
}

#[test]
fn state_that_fails_every_later_run_is_not_called_a_race() {
    for search in [Search::Portfolio, Search::Exhaustive] {
        for passes in [1, 5] {
            let starts = AtomicU64::new(0);
            let report = harness().search(search).explore(async || {
                futures::join!(async_wrap(async {}), async_wrap(async {}));
                assert!(starts.fetch_add(1, Relaxed) < passes);
            });
            let report = report.unwrap();
            assert_eq!(only_failure(&report).is_reproducible(), Some(false), "{report}");
            assert_contains(&report, "A run that passed fails in this way when it is repeated");
            assert!(report.to_string().starts_with("not reproducible: "), "{report}");
        }
    }
}

#[test]
fn hash_order_is_noticed() {
    assert_not_reproducible(&explore(async || {
        let (keys, log): (HashSet<_>, _) = ((0..20).collect(), RefCell::new(Vec::new()));
        let visit = |key| async_wrap(async { log.borrow_mut().push(0) }).named(format!("{key}"));
        join_all(keys.into_iter().map(visit)).await;
        panic!("always");
    }));
}

/// Makes twenty coin tosses show in the steps, so that repeats cannot agree by chance.
async fn fail_after_tossing(toss: impl AsyncFn() -> bool) {
    for _ in 0..20 {
        async_wrap(async {}).named(toss().await.to_string()).await;
    }
    panic!("always");
}

#[test]
fn futures_select_is_noticed() {
    let toss =
        async || futures::select! { _ = async {}.fuse() => true, _ = async {}.fuse() => false };
    assert_not_reproducible(&explore(async || fail_after_tossing(toss).await));
}

#[test]
fn tokio_select_is_noticed() {
    let toss = async || tokio::select! { _ = async {} => true, _ = async {} => false };
    assert_not_reproducible(&explore(async || fail_after_tossing(toss).await));
}

#[test]
fn the_real_clock_is_noticed_with_both_times() {
    let started = Instant::now();
    let body = async || {
        std::thread::sleep(Duration::from_millis(1));
        time::sleep(started.elapsed()).await;
        panic!("always");
    };
    let report = harness().runs(1).explore(body).unwrap();
    assert_not_reproducible(&report);
    assert_eq!(report.to_string().matches("(timer) at ").count(), 2, "{report}");
}
