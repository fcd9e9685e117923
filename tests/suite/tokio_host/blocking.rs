//! `spawn_blocking`, and other real threads.

use std::{
    sync::{
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc as blocking,
    },
    thread,
};

use interleavings::{FailureKind, settle, time};
use tokio::{
    sync::{mpsc, oneshot},
    task::{spawn_blocking, yield_now},
    time::timeout,
};

use super::{
    Log, MILLI, Passes, SECOND, Via, assert_correct, assert_passes, certain_failure, hosted,
    race_in,
};
use crate::support::assert_contains;

const FOREIGN_WAKE: &str = "woken from another OS thread";

#[test]
fn a_blocking_job_takes_no_virtual_time() {
    assert_correct(async |via| {
        let job = || {
            spawn_blocking(|| {
                thread::sleep(2 * MILLI);
                7
            })
        };
        let answer = via.spawn(async move { timeout(MILLI, job()).await });
        assert_eq!(answer.await.unwrap().unwrap(), 7);
        assert!(time::elapsed().is_zero());
    });
}

#[test]
fn a_race_with_a_blocking_job_follows_the_seed() {
    let report = hosted().explore(async || {
        let log = Log::default();
        let in_job = log.clone();
        spawn_blocking(move || in_job.push("written"));
        yield_now().await;
        assert_eq!(log.entries(), ["written"]);
    });
    let report = report.unwrap();
    assert_eq!(race_in(&report).is_reproducible(), Some(true));
    assert!(!report.to_string().contains("warning"), "{report}");
}

#[test]
fn jobs_run_in_the_order_given_and_may_spawn_more() {
    let report = hosted().passes(async || {
        let log = Log::default();
        let [first, second, third] = [(); 3].map(|()| log.clone());
        spawn_blocking(move || {
            first.push(1);
            tokio::spawn(async move { third.push(3) });
        });
        spawn_blocking(move || spawn_blocking(move || second.push(2)));
        settle().await;
        assert_eq!(log.entries(), [1, 2, 3]);
    });
    assert!(!report.to_string().contains(FOREIGN_WAKE), "{report}");
}

#[test]
fn a_panic_in_a_job_fails_the_run_unless_it_is_allowed() {
    let body = async || assert!(spawn_blocking(|| panic!("jammed")).await.is_err());
    let failure = certain_failure(hosted(), body);
    assert_eq!((failure.kind(), failure.message()), (FailureKind::Panic, "jammed"));
    hosted().allow_task_panics(true).passes(body);
}

#[test]
fn a_job_that_waits_for_the_run_works_and_the_report_warns_of_it() {
    let report = hosted().runs(5).passes(async || {
        let (sender, mut receiver) = mpsc::channel(1);
        let sum = spawn_blocking(move || std::iter::from_fn(|| receiver.blocking_recv()).sum());
        for number in 1..=4 {
            sender.send(number).await.unwrap();
        }
        drop(sender);
        assert_eq!(sum.await.ok(), Some(10));
    });
    assert_contains(report, FOREIGN_WAKE);
}

#[test]
fn a_wake_from_another_thread_is_no_deadlock_and_the_report_warns_of_it() {
    for via in Via::ALL {
        let harness = hosted().runs(3);
        let body = async || {
            let ((sender, receiver), (go, wait)) = (oneshot::channel(), blocking::channel());
            thread::spawn(move || {
                wait.recv().unwrap();
                thread::sleep(20 * MILLI);
                sender.send(7)
            });
            let answer = via.spawn(receiver);
            settle().await;
            go.send(()).unwrap();
            assert_eq!(answer.await, Ok(7));
        };
        assert_passes(&harness, via, body);
        assert_contains(harness.explore(body).unwrap(), FOREIGN_WAKE);
    }
}

/// The runs in which the job that `make_job` gave had not ended when the run had settled.
fn uncontrolled_runs<J: FnOnce() + Send + 'static>(
    runs: u64,
    make_job: impl Fn(u64, blocking::Receiver<()>) -> J + Sync,
) -> Vec<u64> {
    let (run, uncontrolled) = (AtomicU64::new(0), Log::default());
    hosted().runs(runs).passes(async || {
        let (run, (go, wait)) = (run.fetch_add(1, Relaxed), blocking::channel());
        let job = spawn_blocking(make_job(run, wait));
        settle().await;
        if !job.is_finished() {
            uncontrolled.push(run);
        }
        drop(go);
        job.await.unwrap();
    });
    uncontrolled.entries()
}

#[test]
fn one_job_that_outlasts_its_turn_does_not_change_later_runs() {
    let job = |run, wait: blocking::Receiver<()>| {
        move || _ = wait.recv_timeout(if run == 0 { 60 * SECOND } else { 20 * MILLI })
    };
    assert_eq!(uncontrolled_runs(4, job), [0]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_that_sleeps_is_waited_for_even_after_many_that_blocked() {
    let job = |run, wait: blocking::Receiver<()>| {
        move || if run < 3 { _ = wait.recv() } else { thread::sleep(20 * MILLI) }
    };
    assert_eq!(uncontrolled_runs(6, job), [0, 1, 2]);
}
