//! Reports and diagnosis are the same as in-process.

use std::{cell::Cell, rc::Rc, time::Duration};

use futures::{channel::oneshot, lock::Mutex};
use interleavings::{
    Harness, Isolation, Outcome, Report, Search, async_wrap, choose, must_call, rng, spawn, time,
    yield_now,
};

use crate::support::{assert_contains, harness, lost_update, only_failure};

#[track_caller]
fn same_report<T: Outcome>(harness: Harness, body: impl AsyncFn() -> T + Sync) -> Report {
    // This one goes first, so that the copy does not make the other.
    let there = harness.clone().isolation(Isolation::Process).explore(&body).unwrap();
    let here = harness.explore(&body).unwrap();
    assert_eq!(here.to_string(), there.to_string());
    assert_eq!(here, there);
    there
}

#[test]
fn for_a_race() {
    assert!(only_failure(&same_report(harness(), lost_update)).race().is_some());
}

#[test]
fn with_jobs() {
    assert!(same_report(harness().runs(200).jobs(3), lost_update).failed() > 0);
}

#[test]
fn for_an_exhaustive_search() {
    let body = async || {
        let last = Cell::new(0);
        let write = async |value| async_wrap(async { last.set(value) }).await;
        futures::join!(write(1), write(2));
        assert_eq!(last.get(), 2);
    };
    let report = same_report(harness().search(Search::Exhaustive).runs(1_000), body);
    assert!(report.is_exhaustive() && report.failed() > 0);
}

#[test]
fn for_each_kind_of_failure_and_for_seeded_data() {
    let body = async || {
        match choose(4) {
            0 => return Err(format!("refused \"{}\"\n\u{0}é", rng().next_u64())),
            1 => drop(must_call(|()| {})),
            2 => [(); 2].into_iter().for_each(must_call(|()| {})),
            _ => time::sleep(Duration::from_secs(3_600)).await,
        }
        Ok(())
    };
    assert_eq!(same_report(harness().runs(30), body).failures().len(), 3);
}

#[test]
fn for_the_settings_that_shape_a_run() {
    let body = async || {
        assert!(spawn(async { panic!() }).await.is_err());
        time::timeout(Duration::from_millis(5), async_wrap(async {})).await
    };
    let harness = harness().allow_task_panics(true).strict_wakers(true);
    assert!(same_report(harness.latency(Duration::from_millis(10)), body).failed() > 0);
}

#[test]
fn for_a_deadlock_with_the_lines_of_its_awaits() {
    let line = line!() + 4;
    let lock_both = async |first: Rc<Mutex<()>>, second: Rc<Mutex<()>>| {
        let _first = first.lock().await;
        yield_now().await;
        let _second = second.lock().await;
    };
    let body = async || {
        let (left, right) = (Rc::<Mutex<()>>::default(), Rc::<Mutex<()>>::default());
        let other = spawn(lock_both(left.clone(), right.clone()));
        futures::try_join!(other, spawn(lock_both(right, left))).map(drop)
    };
    let report = same_report(harness().runs(20), body);
    if cfg!(debug_assertions) {
        assert_contains(report, format!("waits at {}:{line}", file!()));
    }
}

#[test]
fn for_a_task_that_a_real_thread_wakes() {
    let body = async || {
        let (reply, answer) = oneshot::channel();
        std::thread::spawn(move || reply.send(()));
        answer.await
    };
    assert_eq!(super::forking().explore(body).unwrap().passed(), 20);
}

#[cfg(feature = "tokio")]
#[test]
fn under_tokio() {
    let body = async || {
        tokio::spawn(tokio::time::sleep(Duration::from_secs(60))).await.unwrap();
        lost_update().await;
    };
    let [there, here] = [Isolation::Process, Isolation::InProcess]
        .map(|isolation| harness().tokio().isolation(isolation).explore(body).unwrap());
    // Not the whole report: tokio draws on `seeded-entropy`, which adds the seed to the schedule.
    assert_eq!(here.failing_seeds(), there.failing_seeds());
    assert_eq!(only_failure(&here).race().unwrap(), only_failure(&there).race().unwrap());
}
