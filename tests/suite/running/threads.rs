//! Wake-ups from other threads, and what must not be lost or held up as a run ends.

use std::{
    future::{pending, poll_fn},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Poll, Waker},
    thread,
    time::Duration,
};

use interleavings::{FailureKind, Harness, Isolation, must_call, settle, spawn, test};

use super::OnDrop;
use crate::support::{Child, Output, assert_contains, harness, only_failure};

fn hosts() -> Vec<Harness> {
    vec![
        harness(),
        harness().isolation(Isolation::Thread),
        #[cfg(feature = "tokio")]
        harness().tokio(),
    ]
}

async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Does `work` while a thread keeps waking whatever is put in the slot that it is given.
fn while_waking<T>(work: impl FnOnce(&Mutex<Option<Waker>>) -> T) -> T {
    let (slot, is_over) = (Mutex::new(None), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                slot.lock().unwrap().iter().for_each(Waker::wake_by_ref);
                thread::sleep(Duration::from_millis(2));
            }
        });
        let _stop = OnDrop(|| is_over.store(true, Relaxed));
        work(&slot)
    })
}

#[test]
fn waking_an_earlier_runs_waker_does_not_hide_a_deadlock() {
    for host in hosts() {
        let report = while_waking(|slot| {
            host.runs(3).diagnose(false).explore(async || {
                let waker = own_waker().await;
                if slot.lock().unwrap().is_some() {
                    pending::<()>().await;
                }
                *slot.lock().unwrap() = Some(waker);
            })
        });
        let report = report.unwrap();
        assert_eq!((only_failure(&report).kind(), report.failed()), (FailureKind::Deadlock, 2));
        assert!(!report.to_string().contains("another OS thread"), "{report}");
    }
}

#[test]
fn waking_a_finished_tasks_waker_does_not_hide_a_deadlock() {
    for host in hosts() {
        let report = while_waking(|slot| {
            host.runs(1).diagnose(false).explore(async || {
                let waker = spawn(own_waker()).await.unwrap();
                *slot.lock().unwrap() = Some(waker);
                pending::<()>().await;
            })
        });
        assert_eq!(only_failure(&report.unwrap()).kind(), FailureKind::Deadlock);
    }
}

#[test]
fn a_thread_may_make_the_calls_that_a_run_waits_for() {
    for host in hosts() {
        let body = async || {
            let calls = [(); 2].map(|()| must_call(|()| ()));
            thread::spawn(move || calls.map(|call| call(())));
        };
        assert_eq!(host.runs(3).explore(body).unwrap().failed(), 0);
    }
}

#[test]
fn the_watchdog_gives_each_tasks_destructor_its_own_time() {
    const LIMIT: Duration = Duration::from_millis(1_500);
    async fn slow_to_drop() {
        let _slow = OnDrop(|| thread::sleep(LIMIT / 50));
        pending::<()>().await;
    }
    let in_runs_of = |host: Harness, start: fn()| {
        host.runs(1).timeout(LIMIT).test(async || {
            (0..70).for_each(|_| start());
            settle().await;
        });
    };
    let both = || {
        thread::scope(|scope| {
            scope.spawn(|| in_runs_of(harness(), || drop(spawn(slow_to_drop()))));
            #[cfg(feature = "tokio")]
            in_runs_of(harness().tokio(), || drop(tokio::spawn(slow_to_drop())));
        });
    };
    let Some(child) = Child::running(both) else { return };
    let Output { status, text } = Output::of(&mut child.command());
    assert!(status.success(), "{text}");
}

#[test]
#[cfg(debug_assertions)]
fn a_broken_unsafe_precondition_gives_its_message_line_and_seed() {
    #[expect(unsafe_code)]
    // SAFETY: with debug assertions, std checks this and aborts first.
    let body = async || _ = unsafe { *[1].get_unchecked(std::hint::black_box(1)) };
    let line = line!() - 1;
    let Some(child) = Child::running(|| drop(test(100, 7, body))) else { return };
    // An abort may leave a core file.
    let folder = tempfile::tempdir().unwrap();
    let text = Output::of(child.command().current_dir(&folder)).text;
    assert_contains(&text, "INTLVS=7 aborts");
    assert_contains(&text, format!("{}:{line}: unsafe precondition", file!()));
}
