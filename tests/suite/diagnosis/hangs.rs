//! A hang gives the line at which each task waits, and what became of its waker.

use std::{
    future::{pending, poll_fn},
    task::Poll,
    time::Duration,
};

use futures::channel::oneshot;
use interleavings::{async_wrap, spawn, time, yield_now};

use super::{has_debug_info, programs::busy};
use crate::support::{assert_contains, harness, only_failure};

const HELD: &str = "its waker is held, and never woken";

fn message_of(body: impl AsyncFn() + Sync) -> String {
    let report = harness().runs(1).max_steps(4_000).explore(body).unwrap();
    only_failure(&report).message().to_owned()
}

/// What the message says of the task that was spawned at `origin`.
#[track_caller]
fn waits_of(message: &str, origin: &str) -> String {
    let lines = message.lines().skip_while(|line| !line.ends_with(origin)).skip(1);
    let waits: Vec<_> = lines.take_while(|line| line.starts_with("    ")).map(str::trim).collect();
    assert!(!waits.is_empty(), "nothing on {origin} in:\n{message}");
    waits.join("\n")
}

fn wait(chain: &str, fate: &str) -> String {
    if has_debug_info() { format!("waits at {chain}: {fate}") } else { fate.to_owned() }
}

#[test]
fn awaits_on_other_crates_channels_and_locks() {
    let message = message_of(async || {
        let (_sender, mut receiver) = tokio::sync::mpsc::channel::<()>(1);
        let on_tokio = async move {
            receiver.recv().await; // <tokio>
        };
        let (_sender, receiver) = async_channel::bounded::<()>(1);
        let on_async_channel = async move {
            receiver.recv().await.unwrap(); // <async-channel>
        };
        let on_lock = async {
            let lock = futures::lock::Mutex::new(());
            let _guard = lock.lock().await;
            lock.lock().await; // <lock>
        };
        spawn(on_tokio); // <spawn tokio>
        spawn(on_async_channel); // <spawn async-channel>
        spawn(on_lock); // <spawn lock>
        pending().await
    });
    assert_eq!(waits_of(&message, &place!("spawn tokio")), wait(&place!("tokio"), HELD));
    assert_eq!(waits_of(&message, &place!("spawn lock")), wait(&place!("lock"), HELD));
    let on_async_channel = waits_of(&message, &place!("spawn async-channel"));
    assert_eq!(on_async_channel, wait(&place!("async-channel"), HELD));
}

async fn receive_nothing() {
    let (_sender, receiver) = oneshot::channel::<()>();
    receiver.await.unwrap(); // <inner>
}

#[test]
fn the_chain_of_awaits_of_a_task_that_gets_stuck_late() {
    let message = message_of(async || {
        let late = async {
            busy(1_000).await;
            receive_nothing().await; // <outer>
        };
        spawn(late); // <spawn late>
        busy(2_000).await;
        pending().await
    });
    let chain = format!("{}, from {}", place!("inner"), place!("outer"));
    assert_eq!(waits_of(&message, &place!("spawn late")), wait(&chain, HELD));
}

#[test]
fn a_waker_that_is_dropped_or_never_taken() {
    let message = message_of(async || {
        let careless = poll_fn(|cx| {
            drop(cx.waker().clone()); // <clone>
            Poll::<()>::Pending
        });
        spawn(careless); // <spawn careless>
        spawn(pending::<()>()).await.unwrap(); // <spawn pending>
    });
    let dropped = wait(&place!("clone"), "its waker was dropped");
    assert_eq!(waits_of(&message, &place!("spawn careless")), dropped);
    assert_contains(waits_of(&message, &place!("spawn pending")), "its waker was dropped");
}

#[test]
fn a_waker_that_is_kept_from_an_earlier_poll_is_not_called_dropped() {
    let message = message_of(async || {
        let mut kept = None;
        let keeper = poll_fn(move |cx| {
            kept.get_or_insert_with(|| cx.waker().clone());
            Poll::<()>::Pending
        });
        spawn(futures::future::join(keeper, yield_now())); // <spawn keeper>
        pending().await
    });
    assert_contains(waits_of(&message, &place!("spawn keeper")), "an earlier poll is held");
}

#[test]
fn a_task_that_sleeps_through_a_spin_is_not_said_to_have_lost_its_waker() {
    let message = message_of(async || {
        spawn(time::sleep(Duration::from_secs(3600))); // <sleeper>
        spawn(receive_nothing()); // <receiver>
        busy(usize::MAX).await;
    });
    let sleeper = place!("sleeper");
    assert_eq!(waits_of(&message, &sleeper), format!("waits for a timer at {sleeper}"));
    assert_eq!(waits_of(&message, &place!("receiver")), wait(&place!("inner"), HELD));
}

#[test]
fn a_wrapper_gives_its_line_even_without_a_backtrace() {
    let body = async || async_wrap(pending::<()>()).await; // <wrapper>
    let report = harness().runs(1).diagnose(false).explore(body).unwrap();
    assert_contains(&report, format!("waits inside the wrapper at {}", place!("wrapper")));
    assert!(!report.to_string().contains("waker"), "only a repeat looks at wakers:\n{report}");
}

#[test]
fn a_task_with_thousands_of_stuck_wraps_has_their_line_once() {
    let report = harness().runs(1).diagnose(false).explore(async || {
        let stuck = |_| interleavings::async_wrap(std::future::pending::<()>()); // <many wraps>
        futures::future::join_all((0..4_000).map(stuck)).await;
    });
    let report = report.unwrap();
    assert_eq!(only_failure(&report).message().matches(&place!("many wraps")).count(), 1);
}
