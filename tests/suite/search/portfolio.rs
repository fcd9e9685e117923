//! Each kind of race is found within the default 100 runs, from any first seed.

use std::{cell::Cell, rc::Rc, time::Duration};

use interleavings::{Search, async_wrap, choose, spawn, time, yield_now};

use crate::support::{assert_contains, explore, harness, lost_update};

fn assert_found(race: impl AsyncFn() + Sync) {
    for seed in [0, 1_000, 0xDEAD_BEEF_0000, u64::MAX] {
        let report = harness().seed(seed).diagnose(false).explore(&race).unwrap();
        assert!(report.failed() > 0 && report.passed() > 0, "from seed {seed}: {report}");
    }
}

async fn one_lane_runs_thirty_steps_ahead() {
    let steps = Cell::new(0);
    let leader = async {
        for _ in 0..30 {
            yield_now().await;
            steps.set(steps.get() + 1);
        }
    };
    futures::join!(leader, async {
        yield_now().await;
        assert!(steps.get() < 30);
    });
}

#[test]
fn finds_a_long_head_start_which_a_random_walk_misses() {
    assert_found(one_lane_runs_thirty_steps_ahead);
    let walk = harness().search(Search::Random).runs(1_000);
    assert_eq!(walk.explore(one_lane_runs_thirty_steps_ahead).unwrap().failed(), 0);
}

#[test]
fn finds_a_long_head_start_through_nested_wraps() {
    assert_found(async || {
        let steps = Cell::new(0);
        let leader = async {
            for _ in 0..30 {
                async_wrap(async_wrap(yield_now())).await;
                steps.set(steps.get() + 1);
            }
        };
        futures::join!(leader, async_wrap(async_wrap(async { assert!(steps.get() < 30) })));
    });
}

#[test]
fn finds_fifty_tasks_stopped_at_one_line() {
    assert_found(async || {
        let inside = Rc::new(Cell::new(0));
        for _ in 0..50 {
            let inside = Rc::clone(&inside);
            spawn(async move {
                yield_now().await;
                assert!(inside.replace(inside.get() + 1) < 49);
                yield_now().await;
                inside.set(inside.get() - 1);
            });
        }
    });
}

#[test]
fn finds_lanes_in_lockstep() {
    assert_found(async || {
        let (last, switches) = (Cell::new(0), Cell::new(0));
        let lane = async |name| {
            for _ in 0..15 {
                yield_now().await;
                switches.set(switches.get() + u32::from(last.replace(name) != name));
            }
        };
        futures::join!(lane(1), lane(2));
        assert!(switches.get() < 30);
    });
}

#[test]
fn finds_a_short_lane_inside_a_late_window_of_a_long_one() {
    assert_found(async || {
        let is_torn = Cell::new(false);
        let writer = async {
            for _ in 0..20 {
                async_wrap(async {}).await;
            }
            async_wrap(async { is_torn.set(true) }).await;
            async_wrap(async { is_torn.set(false) }).await;
        };
        futures::join!(writer, async_wrap(async { assert!(!is_torn.get()) }));
    });
}

#[test]
fn counts_one_order_where_nothing_is_concurrent() {
    let report = explore(async || {
        for _ in 0..=choose(5) {
            async_wrap(async {}).await;
            async_wrap(async_wrap(yield_now())).await;
            async_wrap(async {
                time::sleep(Duration::from_secs(1)).await;
                async_wrap(async {}).await;
            })
            .await;
        }
    });
    assert_eq!(report.distinct_orders(), 1);
    assert_contains(report, "100 runs, 1 order: nothing here was interleaved");
    assert!(explore(lost_update).distinct_orders() > 1);
}
