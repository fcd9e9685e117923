//! `Operations` with no run at all.

use std::{
    panic::AssertUnwindSafe,
    sync::{
        Condvar, Mutex,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use futures::FutureExt;
use interleavings::{Check, Operations};
use tokio::time::sleep;

use super::{NO_ORDER, racy_numbers, table};
use crate::support::assert_contains;

async fn message_of(check: Check<'_>) -> String {
    *AssertUnwindSafe(check).catch_unwind().await.unwrap_err().downcast().unwrap()
}

#[tokio::test]
async fn a_race_at_an_await_is_found_and_shrunk() {
    let message = message_of(racy_numbers().check()).await;
    assert_contains(&message, NO_ORDER);
    assert_eq!(table(&message).join(" ").matches("()").count(), 2, "{message}");
}

#[tokio::test]
async fn calls_have_the_tests_runtime_and_can_be_dropped() {
    let counts = || {
        let count = async |[begun, ended]: &[AtomicU32; 2], ()| {
            let missing = begun.fetch_add(1, SeqCst) - ended.load(SeqCst);
            sleep(Duration::from_millis(1)).await;
            ended.fetch_add(1, SeqCst);
            missing
        };
        Operations::new(async || Default::default()).op("count", [()], count).callers(1)
    };
    counts().check().await;
    assert_contains(message_of(counts().cancellable().check()).await, "count() is dropped");
}

#[test]
fn blocking_calls_may_wait_for_good_and_need_no_runtime() {
    let take = async |(count, added): &(Mutex<u32>, Condvar), ()| {
        *added.wait_while(count.lock().unwrap(), |count| *count == 0).unwrap() -= 1;
    };
    let check = Operations::new(async || Default::default())
        .op("take", [()], take)
        .op("add", [()], async |(count, added), ()| {
            *count.lock().unwrap() += 1;
            added.notify_one();
        })
        .check();
    futures::executor::block_on(check);
}

#[tokio::test]
async fn a_real_time_in_the_results_gets_its_error() {
    let check = Operations::new(async || ()).op("now", [()], async |(), ()| Instant::now()).check();
    assert_contains(message_of(check).await, "results differ between two equal sequential runs");
}
