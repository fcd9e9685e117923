//! A hang is a clear failure.

use std::{future::pending, sync::Arc};

use interleavings::FailureKind;
use tokio::{
    sync::{Mutex, oneshot},
    task::yield_now,
    time::{Duration, interval, sleep, timeout},
};

use super::{HAS_HOOKS, Log, SECOND, Via, assert_passes, certain_failure, hosted, race_in};
use crate::support::assert_contains;

async fn heartbeat(beats: Log<()>) {
    let mut ticks = interval(SECOND);
    loop {
        ticks.tick().await;
        beats.push(());
    }
}

#[test]
fn a_hang_is_a_deadlock_that_says_where_its_tasks_came_from() {
    for via in Via::ALL {
        let line = line!() + 2;
        let failure = certain_failure(hosted().max_steps(50), async || {
            via.spawn(pending::<()>()).await;
        });
        assert_eq!(failure.kind(), FailureKind::Deadlock);
        if via == Via::Tokio && !HAS_HOOKS {
            assert_contains(failure, "1 task from `tokio::spawn` had not finished");
        } else {
            assert_contains(failure, format!("1 task spawned at {}:{line}", file!()));
        }
    }
}

#[test]
fn a_deadlock_names_the_await_of_a_task_from_spawn_tokio() {
    let line = line!() + 4;
    let failure = certain_failure(hosted(), async || {
        let (_sender, receiver) = oneshot::channel::<()>();
        let waiter = async {
            receiver.await.unwrap();
        };
        Via::SpawnTokio.spawn(waiter).await;
    });
    assert_contains(failure, format!("hangs.rs:{line}: its waker is held"));
}

#[test]
fn a_sleep_for_ever_is_a_deadlock() {
    for for_ever in [Duration::MAX, SECOND * u32::MAX, SECOND * 100 * 365 * 24 * 60 * 60] {
        let failure = certain_failure(hosted(), async || {
            let theirs = timeout(for_ever, pending::<()>());
            futures::join!(theirs, interleavings::time::sleep(for_ever), sleep(Duration::MAX)).0
        });
        assert_eq!(failure.kind(), FailureKind::Deadlock);
    }
}

#[test]
fn locks_taken_in_opposite_orders_are_found_with_no_wrapper() {
    for via in Via::controlled() {
        let report = hosted().runs(100).explore(async || {
            let [left, right] = [(); 2].map(|()| Arc::new(Mutex::new(())));
            let lock_both = |first: &Arc<Mutex<()>>, second: &Arc<Mutex<()>>| {
                let (first, second) = (Arc::clone(first), Arc::clone(second));
                via.spawn(async move { drop((first.lock().await, second.lock().await)) })
            };
            futures::join!(lock_both(&left, &right), lock_both(&right, &left));
        });
        assert_eq!(race_in(&report.unwrap()).kind(), FailureKind::Deadlock);
    }
}

#[test]
fn a_hang_beside_a_heartbeat_comes_to_the_step_limit_in_few_beats() {
    for via in Via::ALL {
        let beats = Log::default();
        let harness = hosted().runs(1).max_steps(2_000).diagnose(false);
        let report = harness.explore(async || {
            via.detach(heartbeat(beats.clone()));
            pending::<()>().await;
        });
        let report = report.unwrap();
        assert_eq!(report.failures()[0].kind(), FailureKind::StepLimit);
        assert_contains(&report, "stuck meanwhile:\n  the body");
        assert_contains(&report, "If they are only a heartbeat, this is a deadlock");
        assert!(beats.entries().len() < 250);
    }
}

#[test]
fn a_long_wait_beside_a_heartbeat_is_no_hang() {
    for via in Via::ALL {
        assert_passes(&hosted().runs(1), via, async || {
            let beats = Log::default();
            via.detach(heartbeat(beats.clone()));
            sleep(SECOND * 600 - SECOND / 2).await;
            assert_eq!(beats.entries().len(), 600);
        });
    }
}

#[test]
fn a_task_that_spins_for_ever_comes_to_the_step_limit() {
    for via in Via::ALL {
        let failure = certain_failure(hosted().max_steps(300).diagnose(false), async || {
            let spin = async {
                loop {
                    yield_now().await;
                }
            };
            via.spawn::<()>(spin).await;
        });
        assert_eq!(failure.kind(), FailureKind::StepLimit);
        assert!(!failure.to_string().contains("heartbeat"), "{failure}");
    }
}
