//! Virtual time, and the latency of wraps.

use std::{cell::RefCell, future::pending, time::Duration};

use futures::{FutureExt, future::join_all, join};
use interleavings::{
    FailureKind, async_wrap, settle, spawn,
    time::{elapsed, sleep, timeout},
    yield_now,
};

use super::{SECOND, never_fails, outcomes, outcomes_with};
use crate::support::{explore, harness, only_failure};

#[test]
fn the_clock_starts_at_zero_and_jumps_from_timer_to_timer() {
    never_fails(async || {
        let woke_at = async |seconds| sleep(seconds * SECOND).map(|()| elapsed().as_secs()).await;
        assert_eq!(join_all([3_600, 1, 60].map(woke_at)).await, [3_600, 1, 60]);
    });
}

#[test]
fn the_clock_stands_while_anything_is_ready() {
    never_fails(async || {
        let timer = spawn(sleep(SECOND));
        join!(yield_now(), settle(), settle());
        assert!(elapsed().is_zero() && !timer.is_finished());
    });
}

#[test]
fn timers_that_are_due_together_fire_in_any_order() {
    let orders = outcomes(async || {
        let log = RefCell::new(Vec::new());
        join_all((0..3).map(async |id| sleep(SECOND).map(|()| log.borrow_mut().push(id)).await))
            .await;
        log.into_inner()
    });
    assert_eq!(orders.len(), 6);
}

#[test]
fn a_sleep_counts_from_when_it_was_made() {
    never_fails(async || {
        let early = sleep(3 * SECOND);
        sleep(2 * SECOND).await;
        early.await;
        assert_eq!(elapsed(), 3 * SECOND);
    });
}

#[test]
fn a_timeout_races_only_with_what_ends_at_the_same_time() {
    let in_time = |length| outcomes(async || timeout(2 * SECOND, sleep(length)).await.is_ok());
    assert_eq!(in_time(SECOND), [true].into());
    assert_eq!(in_time(2 * SECOND), [false, true].into());
    assert_eq!(in_time(3 * SECOND), [false].into());
}

#[test]
fn the_shortest_and_longest_times_work() {
    never_fails(async || {
        assert_eq!(timeout(Duration::ZERO, async { 7 }).await, Ok(7));
        assert!(timeout(Duration::ZERO, pending::<()>()).await.is_err());
        assert!(timeout(SECOND, sleep(Duration::MAX)).await.is_err());
        assert!(timeout(Duration::MAX, sleep(SECOND)).await.is_ok());
    });
}

#[test]
fn a_dropped_timer_does_not_hide_a_deadlock_or_move_the_clock() {
    let report = explore(async || {
        timeout(SECOND, yield_now()).await.unwrap();
        let _check = super::OnDrop(|| assert!(elapsed().is_zero()));
        pending::<()>().await;
    });
    assert_eq!(only_failure(&report).kind(), FailureKind::Deadlock);
}

#[test]
fn a_request_and_a_reply_each_take_from_no_time_up_to_the_latency() {
    let times = outcomes_with(harness().runs(1_000).latency(SECOND), async || {
        let request = async_wrap(async { elapsed() }).await;
        [request, elapsed() - request]
    });
    for leg in [0, 1] {
        let lengths = || times.iter().map(|legs| legs[leg]);
        assert_eq!((lengths().min(), lengths().max()), (Some(Duration::ZERO), Some(SECOND)));
    }
    assert_eq!(
        outcomes(async || async_wrap(async {}).map(|()| elapsed().is_zero()).await),
        [true].into()
    );
}

#[test]
fn with_latency_a_timeout_can_fire_before_or_after_the_call_has_its_effect() {
    let endings = outcomes_with(harness().runs(1_000).latency(SECOND), async || {
        let mut has_run = false;
        let is_in_time = timeout(SECOND / 2, async_wrap(async { has_run = true })).await.is_ok();
        (is_in_time, has_run)
    });
    assert_eq!(endings, [(false, false), (false, true), (true, true)].into());
}

#[test]
fn the_longest_latency_does_not_overflow() {
    let calls = async || join_all((0..3).map(|_| async_wrap(async {}))).await.len();
    assert_eq!(outcomes_with(harness().latency(Duration::MAX), calls), [3].into());
}
