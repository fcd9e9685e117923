//! Harnesses inside each other, and side by side.

use std::{sync::Mutex, thread, time::Duration};

use futures::{FutureExt, channel::oneshot, join};
use interleavings::{async_wrap, rng, settle, time};

use crate::support::{assert_contains, explore, harness, lost_update, only_failure};

#[test]
fn an_inner_harness_leaves_the_outer_run_as_it_was() {
    let alone = explore(lost_update);
    let draws = |nests: bool| {
        let draws = Mutex::new(Vec::new());
        harness().runs(3).test(async || {
            time::sleep(Duration::from_secs(1)).await;
            let inner = async {
                if nests {
                    assert_eq!(explore(lost_update).failing_seeds(), alone.failing_seeds());
                    harness()
                        .test(async || assert!(time::elapsed().is_zero() && rng().below(1) == 0));
                }
            };
            join!(async_wrap(inner), async_wrap(async {}));
            draws.lock().unwrap().push((time::elapsed(), rng().next_u64()));
        });
        draws.into_inner().unwrap()
    };
    assert_eq!(draws(true), draws(false));
}

#[test]
fn an_inner_failure_fails_the_outer_run_with_its_report() {
    let report = harness().runs(2).explore(async || drop(harness().test(lost_update))).unwrap();
    assert_contains(only_failure(&report).message(), "of 100 runs failed");
}

#[test]
fn an_inner_run_can_wake_an_outer_task() {
    let report = harness().runs(5).explore(async || {
        let (sender, receiver) = oneshot::channel::<()>();
        let sender = Mutex::new(Some(sender));
        let close = || harness().runs(1).test(async || drop(sender.lock().unwrap().take()));
        assert!(join!(receiver, settle().map(|()| close())).0.is_err());
    });
    let report = report.unwrap();
    assert!(report.failed() == 0 && !report.to_string().contains("OS thread"), "{report}");
}

#[test]
fn harnesses_on_several_threads_find_the_same_as_one() {
    let search = || harness().runs(300).explore(lost_update).unwrap();
    let alone = search();
    thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(search)) {
            assert_eq!(thread.join().unwrap().failures(), alone.failures());
        }
    });
}
