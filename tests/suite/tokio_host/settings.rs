//! `Harness::tokio` goes with the other settings, and with other runtimes.

use interleavings::{Harness, Isolation, Search, time};
use tokio::{sync::mpsc, time::sleep};

use super::{Log, Passes, SECOND, Via, assert_passes, hosted, race_in, races::overdraft};
use crate::support::harness;

fn failing_seeds(harness: Harness) -> Vec<u64> {
    let report = harness.runs(60).explore(async || overdraft(Via::SpawnTokio).await).unwrap();
    assert_eq!(race_in(&report).is_reproducible(), Some(true));
    report.failing_seeds().to_vec()
}

#[test]
fn jobs_and_threads_find_the_same_seeds() {
    let seeds = failing_seeds(hosted());
    assert_eq!(failing_seeds(hosted().jobs(3)), seeds);
    assert_eq!(failing_seeds(hosted().isolation(Isolation::Thread)), seeds);
}

#[test]
#[cfg(all(feature = "process", target_os = "linux"))]
fn processes_find_the_same_seeds() {
    assert_eq!(failing_seeds(hosted().isolation(Isolation::Process)), failing_seeds(hosted()));
}

#[test]
fn the_exhaustive_search_visits_every_order() {
    for via in Via::ALL {
        let orders = Log::default();
        let report = hosted().search(Search::Exhaustive).runs(10_000).passes(async || {
            let order = Log::default();
            for (via, number) in [(via, 1), (Via::Spawn, 2)] {
                let (order, orders) = (order.clone(), orders.clone());
                via.detach(async move {
                    order.push(number);
                    orders.push(order.entries());
                });
            }
        });
        assert!(report.runs() < 10_000, "{report}");
        let orders = orders.entries();
        assert!(orders.contains(&vec![1, 2]) && orders.contains(&vec![2, 1]), "{via:?}");
    }
}

#[test]
fn a_harness_nests_in_any_kind_of_task_and_has_its_own_clock() {
    for via in Via::ALL {
        assert_passes(&hosted().runs(2), via, async || {
            via.spawn(async {
                sleep(SECOND).await;
                hosted().runs(2).passes(async || {
                    tokio::spawn(sleep(2 * SECOND)).await.unwrap();
                    assert_eq!(time::elapsed(), 2 * SECOND);
                });
                assert_eq!(harness().runs(2).explore(async || panic!()).unwrap().failed(), 2);
                assert_eq!(time::elapsed(), SECOND);
            })
            .await;
        });
    }
}

#[test]
fn a_hosted_harness_nests_in_a_bare_one() {
    harness().runs(2).passes(async || {
        hosted().runs(2).passes(async || tokio::spawn(sleep(SECOND)).await);
        assert!(time::elapsed().is_zero());
    });
}

#[tokio::test]
async fn a_harness_works_inside_a_tokio_test() {
    assert!(!failing_seeds(hosted()).is_empty());
}

#[tokio::test]
async fn the_budget_of_an_enclosing_runtime_does_not_stall_a_bare_run() {
    harness().runs(2).passes(async || {
        let (sender, mut receiver) = mpsc::channel(1);
        for number in 0..300 {
            sender.send(number).await.unwrap();
            assert_eq!(receiver.recv().await, Some(number));
        }
    });
}
