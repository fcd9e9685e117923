//! Tokio's clock is paused, and is one clock with ours.

use std::future::pending;

use futures::{FutureExt, future::join_all};
use interleavings::{settle, time as ours};
use tokio::{
    sync::oneshot,
    task::yield_now,
    time::{Duration, Instant, advance, interval, sleep, timeout},
};

use super::{Log, MILLI, Passes, SECOND, Via, assert_correct, assert_passes, hosted};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[test]
fn both_kinds_of_sleep_move_both_clocks() {
    assert_correct(async |via| {
        let start = Instant::now();
        via.spawn(async move {
            sleep(DAY).await;
            assert_eq!((ours::elapsed(), start.elapsed()), (DAY, DAY));
            ours::sleep(MILLI).await;
            assert_eq!((ours::elapsed(), start.elapsed()), (DAY + MILLI, DAY + MILLI));
        })
        .await;
    });
}

#[test]
fn timers_of_both_kinds_fire_exactly_when_due() {
    assert_correct(async |via| {
        let sleepers = [0, 1, 63, 64, 65, 4_097].map(|millis| {
            let wait = MILLI * millis;
            via.spawn(async move {
                let theirs = sleep(wait).map(|()| ours::elapsed());
                let own = ours::sleep(wait + MILLI).map(|()| ours::elapsed());
                assert_eq!(futures::join!(theirs, own), (wait, wait + MILLI));
            })
        });
        join_all(sleepers).await;
    });
}

#[test]
fn sleeps_of_years_end_on_time() {
    hosted().runs(1).passes(async || {
        for days in [20, 300, 700, 1_500, 3_000] {
            let start = Instant::now();
            sleep(DAY * days).await;
            ours::sleep(DAY * days).await;
            assert_eq!(start.elapsed(), 2 * DAY * days);
        }
    });
}

#[test]
fn a_sleep_of_years_is_safe_beside_a_sleep_for_ever() {
    hosted().runs(1).passes(async || {
        tokio::spawn(sleep(Duration::MAX));
        ours::sleep(DAY * 1_000).await;
        assert!(ours::elapsed() >= DAY * 1_000);
    });
}

#[test]
fn a_sleep_is_rounded_up_to_a_millisecond() {
    hosted().passes(async || {
        ours::sleep(MILLI / 2).await;
        assert_eq!(ours::elapsed(), MILLI);
    });
}

#[test]
fn an_interval_never_misses_a_tick() {
    assert_correct(async |via| {
        via.spawn(async {
            let mut ticks = interval(SECOND);
            for count in 0..4 {
                ticks.tick().await;
                assert_eq!(ours::elapsed(), SECOND * count);
            }
        })
        .await;
    });
}

#[test]
fn a_timeout_fires_only_if_the_work_is_late() {
    assert_correct(async |via| {
        let work = |wait| via.spawn(yield_now().then(move |()| sleep(wait)));
        assert!(timeout(SECOND, work(SECOND - MILLI)).await.is_ok());
        assert!(ours::timeout(SECOND, work(SECOND - MILLI)).await.is_ok());
        assert!(timeout(SECOND, work(SECOND + MILLI)).await.is_err());
        assert!(via.spawn(ours::timeout(SECOND, pending::<()>())).await.is_err());
    });
}

#[test]
fn advance_fires_the_timers_that_it_passes() {
    assert_correct(async |via| {
        let sleepers = [via.spawn(sleep(DAY)), via.spawn(ours::sleep(DAY))];
        settle().await;
        via.spawn(advance(2 * DAY)).await;
        settle().await;
        assert!(futures::poll!(tokio::task::unconstrained(join_all(sleepers))).is_ready());
        assert_eq!(ours::elapsed(), 2 * DAY);
    });
}

#[test]
fn timers_that_are_due_together_fire_in_any_order() {
    for via in [Via::Spawn, Via::SpawnTokio] {
        let orders = Log::default();
        hosted().runs(200).passes(async || {
            let order = Log::default();
            let [first, second, third] = [(); 3].map(|()| order.clone());
            futures::join!(
                via.spawn(sleep(SECOND).map(move |()| first.push(1))),
                via.spawn(ours::sleep(SECOND).map(move |()| second.push(2))),
                Via::Tokio.spawn(sleep(SECOND).map(move |()| third.push(3))),
            );
            orders.push(order.entries());
        });
        assert_eq!(orders.distinct(), 6, "{via:?}");
    }
}

#[test]
fn a_spin_wait_on_a_short_timer_ends() {
    for via in Via::ALL {
        assert_passes(&hosted().runs(1).max_steps(4_000), via, async || {
            let (sender, mut receiver) = oneshot::channel();
            via.detach(sleep(2 * MILLI).map(|()| sender.send(()).unwrap()));
            via.spawn(async move {
                while receiver.try_recv().is_err() {
                    yield_now().await;
                }
            })
            .await;
        });
    }
}
