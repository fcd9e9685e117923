//! A seed is enough.

use std::{collections::BTreeSet, sync::Mutex};

use futures::{TryStreamExt, stream::FuturesUnordered};
use interleavings::{Search, spawn, yield_now};

use super::{Log, golden::mixed_program, logged};
use crate::support::harness;

/// Only a failing run has its seed listed, and is recorded.
async fn failing() -> Result<(), ()> {
    mixed_program(Log::default()).await;
    Err(())
}

#[test]
fn each_run_of_a_campaign_replays_alone() {
    for search in [Search::Portfolio, Search::Random] {
        let logs = Mutex::new(Vec::new());
        let failing = async || {
            let log = Log::default();
            mixed_program(log.clone()).await;
            logs.lock().unwrap().push(log.0.take());
            Err::<(), _>("so that the report lists its seed")
        };
        let harness = harness().search(search).diagnose(false);
        let report = harness.clone().runs(200).seed(7).explore(failing).unwrap();
        let together = std::mem::take(&mut *logs.lock().unwrap());
        for &seed in report.failing_seeds() {
            harness.clone().runs(1).seed(seed).explore(failing).unwrap();
        }
        assert_eq!(together.len(), 200);
        assert_eq!(*logs.lock().unwrap(), together);
    }
}

#[test]
fn the_first_run_has_the_given_seed_and_the_rest_are_distinct_and_not_reserved() {
    for first in [0, 41, u32::MAX.into(), 0xFFFD_FFFF_FFFF_FFFF, 0xFFFE << 48, u64::MAX] {
        let report = harness().runs(300).seed(first).diagnose(false).explore(failing).unwrap();
        let seeds = report.failing_seeds();
        assert_eq!((seeds[0], BTreeSet::from_iter(seeds).len()), (first, 300));
        assert!(seeds[1..].iter().all(|seed| seed >> 48 != 0xFFFE));
    }
}

#[test]
fn moving_lines_does_not_change_a_run() {
    async fn before(log: Log) {
        async fn first(log: Log, name: u8) {
            yield_now().await;
            log.note(name);
            second(log, name).await;
        }
        async fn second(log: Log, name: u8) {
            yield_now().await;
            log.note(name);
        }
        (0..3).for_each(|name| drop(spawn(first(log.clone(), name))));
    }
    async fn after(log: Log) {
        (0..3).for_each(|task| drop(spawn(first(log.clone(), task))));
        async fn second(log: Log, task: u8) {
            yield_now().await;
            log.note(task);
        }
        async fn first(log: Log, task: u8) {
            yield_now().await;
            log.note(task);
            second(log, task).await;
        }
    }
    assert_eq!(logged(harness(), before).logs, logged(harness(), after).logs);
}

#[test]
fn a_seed_gives_the_same_run_when_it_is_recorded() {
    for seed in 0..64 {
        let report = harness().runs(1).seed(seed).strict_wakers(seed % 3 == 0).explore(failing);
        let report = report.unwrap();
        assert_eq!(report.failures()[0].is_reproducible(), Some(true), "{report}");
    }
}

/// A run with thousands of lanes looks ahead in its queue.
#[test]
fn a_seed_gives_the_same_run_among_thousands_of_tasks() {
    const TASKS: usize = 5_000;
    let orders = Mutex::new(Vec::new());
    let crowd = async || {
        let tasks = (0..TASKS).map(|index| {
            spawn(async move {
                yield_now().await;
                index
            })
        });
        let finished: Vec<_> = FuturesUnordered::from_iter(tasks).try_collect().await.unwrap();
        orders.lock().unwrap().push(finished);
    };
    harness().runs(32).test(crowd);
    harness().runs(32).test(crowd);
    let orders = orders.into_inner().unwrap();
    assert_eq!(orders[..32], orders[32..]);
    assert!(orders.iter().all(|order| BTreeSet::from_iter(order).len() == TASKS));
    assert_ne!(orders[0], orders[1]);
}
