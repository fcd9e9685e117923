//! A tokio race replays from its seed and from its schedule, and is explained.

use std::sync::Arc;

use futures::future::join_all;
use interleavings::{Harness, async_wrap, time};
use tokio::{
    sync::{Mutex, mpsc, oneshot, watch},
    task::{JoinSet, spawn_blocking, yield_now},
    time::sleep,
};

use super::{HAS_HOOKS, Log, MILLI, Passes, Via, hosted, race_in, races::overdraft};
use crate::support::{Child, assert_contains};

/// Uses all that is controlled at this level, and gives what happened, in order.
async fn medley() -> Vec<String> {
    let (log, lock) = (Log::default(), Arc::new(Mutex::new(())));
    let ((sender, mut receiver), go) = (mpsc::channel(1), watch::Sender::new(()));
    let tasks = Via::ALL.into_iter().cycle().zip(0..6).map(|(via, number)| {
        let (log, lock, sender) = (log.clone(), Arc::clone(&lock), sender.clone());
        let mut go = go.subscribe();
        via.spawn(async move {
            let note = |what| log.push(format!("{number} {what} at {:?}", time::elapsed()));
            if HAS_HOOKS {
                go.changed().await.unwrap();
                note(tokio::select! { () = async {} => "left", () = async {} => "right" });
            }
            let guard = lock.lock().await;
            async_wrap(yield_now()).await;
            drop(guard);
            note("unlocked");
            JoinSet::from_iter([sleep(MILLI), sleep(MILLI)]).join_next().await;
            if number == 0 {
                spawn_blocking(|| ()).await.unwrap();
            }
            sender.send(()).await.unwrap();
            note("sent");
        })
    });
    let tasks = join_all(tasks);
    yield_now().await;
    go.send_replace(());
    drop(sender);
    while receiver.recv().await.is_some() {}
    tasks.await;
    log.entries()
}

fn histories() -> Vec<Vec<String>> {
    let histories = Log::default();
    for seed in 0..20 {
        let harness = hosted().runs(1).seed(seed).strict_wakers(true).latency(2 * MILLI);
        harness.passes(async || histories.push(medley().await));
    }
    assert!(histories.distinct() > 10);
    histories.entries()
}

#[test]
fn a_seed_gives_the_same_run_again_and_in_another_process() {
    let Some(child) = Child::running(|| panic!("{:?}", histories())) else { return };
    let here = histories();
    assert_eq!(here, histories());
    assert_contains(child.run([("UNUSED", "")]).text, format!("{here:?}"));
}

#[test]
fn a_failure_in_a_medley_is_reproducible() {
    let harness = hosted().runs(10).latency(2 * MILLI);
    let report = harness.explore(async || assert!(medley().await.pop().unwrap().starts_with('0')));
    let report = report.unwrap();
    assert_eq!(report.failures()[0].is_reproducible(), Some(true), "{report}");
}

#[test]
fn a_race_replays_from_its_seeds_and_from_its_schedule() {
    for via in Via::controlled() {
        let body = async || overdraft(via).await;
        let report = hosted().runs(100).explore(body).unwrap();
        for &seed in report.failing_seeds() {
            let again = hosted().runs(1).seed(seed).diagnose(false).explore(body).unwrap();
            assert_eq!(again.failed(), 1, "{via:?} {seed}");
        }
        let schedule = race_in(&report).schedule().unwrap();
        let replayed = hosted().replay(schedule.to_string().parse().unwrap()).explore(body);
        assert_eq!(replayed.unwrap().failed(), 1, "{via:?}");
    }
}

#[test]
fn the_race_names_the_two_wraps_in_any_kind_of_task() {
    for via in Via::ALL {
        let line = line!() + 4;
        let report = hosted().explore(async || {
            let log = Log::default();
            let (writer, reader) = (log.clone(), log.clone());
            let write = via.spawn(async_wrap(async move { writer.push(()) }));
            let read = via.spawn(async_wrap(async move { reader.entries().len() }));
            assert_eq!(futures::join!(write, read).1, 1);
        });
        let report = report.unwrap();
        let race = race_in(&report).race().unwrap_or_else(|| panic!("{via:?}: {report}"));
        for line in [line, line + 1] {
            assert_contains(race, format!("replay.rs:{line}"));
        }
    }
}

#[test]
fn the_race_names_the_two_plain_awaits_in_tasks_from_spawn_tokio() {
    let line = line!() + 6;
    let report = hosted().explore(async || {
        let ((to_writer, for_writer), (to_reader, for_reader)) =
            (oneshot::channel(), oneshot::channel());
        let (writer, via) = (Log::default(), Via::SpawnTokio);
        let reader = writer.clone();
        let write = async move { for_writer.await.map(|()| writer.push(())) };
        let read = async move { for_reader.await.map(|()| reader.entries().len()) };
        let (write, read) = (via.spawn(write), via.spawn(read));
        interleavings::settle().await;
        to_writer.send(()).and(to_reader.send(())).unwrap();
        assert_eq!(futures::join!(write, read).1, Ok(1));
    });
    let report = report.unwrap();
    let race = race_in(&report).race().unwrap_or_else(|| panic!("{report}"));
    for line in [line, line + 1] {
        assert_contains(race, format!("replay.rs:{line}"));
    }
}

/// Whether repeats of a run take the same branches of `select!`.
fn selects_repeat(harness: Harness) -> Option<bool> {
    let report = harness.runs(1).explore(async || {
        for _ in 0..40 {
            tokio::select! { () = async {} => (), () = async {} => interleavings::yield_now().await }
        }
        Err::<(), _>("the end")
    });
    report.unwrap().failures()[0].is_reproducible()
}

#[test]
fn select_follows_the_seed_with_the_flag_and_the_report_says_when_it_does_not() {
    assert_eq!(selects_repeat(hosted()), Some(HAS_HOOKS));
}

#[test]
#[cfg(all(feature = "process", feature = "seeded-entropy", target_os = "linux"))]
fn select_follows_the_seed_in_a_process_of_its_own() {
    assert_eq!(selects_repeat(hosted().isolation(interleavings::Isolation::Process)), Some(true));
}
