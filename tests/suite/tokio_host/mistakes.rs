//! What a user is told after a common mistake.

use std::{
    pin::pin,
    sync::{Arc, mpsc},
    task::{Context, Wake, Waker},
    thread,
    time::Instant,
};

use interleavings::{spawn_tokio, time};
use tokio::{
    sync::oneshot,
    task::{block_in_place, unconstrained},
    time::{pause, resume, sleep, timeout},
};

use super::{SECOND, certain_failure, hosted};
use crate::support::{Child, Output, assert_contains, harness, lost_update};

#[test]
fn spawn_tokio_with_no_runtime_names_the_setting_and_the_line() {
    let failure = certain_failure(harness(), async || drop(spawn_tokio(async {})));
    assert_contains(&failure, format!("{}:{}", file!(), line!() - 1));
    assert_contains(failure, "add `.tokio()`");
}

#[test]
fn tokios_own_functions_with_no_runtime_name_the_setting() {
    let spawning = certain_failure(harness(), async || drop(tokio::spawn(async {})));
    let sleeping = certain_failure(harness(), async || sleep(SECOND).await);
    for failure in [spawning, sleeping] {
        assert_contains(failure, "add `.tokio()`");
    }
}

#[test]
fn pausing_the_clock_again_is_explained() {
    assert_contains(certain_failure(hosted(), async || pause()), "starts with the clock paused");
}

#[test]
fn resuming_the_clock_is_a_failure_that_says_why() {
    let failure = certain_failure(hosted(), async || {
        resume();
        sleep(SECOND).await;
    });
    assert_contains(failure, "leave out `tokio::time::resume`");
}

#[test]
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn a_socket_is_explained() {
    let body = async || tokio::net::TcpListener::bind("127.0.0.1:0").await.map(drop);
    assert_contains(certain_failure(hosted(), body), "`tokio::io::duplex`");
}

#[test]
fn spawn_local_is_told_what_it_lacks() {
    let body = async || drop(tokio::task::spawn_local(async {}));
    assert_contains(certain_failure(harness(), body), "add `.tokio()`");
    let failure = certain_failure(hosted(), body).to_string();
    assert_contains(&failure, "`LocalSet::run_until`");
    assert_contains(&failure, "cargo interleavings test");
    assert!(!failure.contains("add `.tokio()`"), "{failure}");
}

#[test]
fn block_in_place_in_the_body_runs_its_closure() {
    hosted().test(async || assert_eq!(block_in_place(|| 7), 7));
}

#[test]
fn block_in_place_in_a_task_is_sent_to_the_command() {
    let failure = certain_failure(hosted(), async || {
        tokio::spawn(async { block_in_place(|| ()) }).await.unwrap();
    });
    assert_contains(failure, "`block_in_place` needs a multi-thread runtime");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn waiting_for_ctrl_c_is_no_mistake() {
    // Its handler would stay, and keep Ctrl-C from ending the other tests.
    let listen = || {
        hosted().test(async || {
            timeout(SECOND, tokio::signal::ctrl_c()).await.unwrap_err();
        });
    };
    let Some(child) = Child::running(listen) else { return };
    let Output { status, text } = Output::of(&mut child.command());
    assert!(status.success(), "{text}");
}

const VIRTUAL_TIME: &str = "the virtual clock had moved";

#[test]
fn a_timeout_around_a_threads_reply_is_explained() {
    let reply = async || {
        let ((sender, receiver), (_go, wait)) = (oneshot::channel(), mpsc::channel::<()>());
        // It replies only once this future is gone, so that it is late on any machine.
        thread::spawn(move || sender.send(wait.recv()));
        receiver.await
    };
    let tokios = hosted().runs(3).explore(async || timeout(30 * SECOND, reply()).await.map(drop));
    let ours = harness().runs(3).explore(async || time::timeout(SECOND, reply()).await.map(drop));
    for report in [tokios.unwrap(), ours.unwrap()] {
        assert_contains(&report, "does not wait for real threads");
        assert_contains(&report, "cargo interleavings test");
    }
}

#[test]
fn an_expiry_that_reads_stds_clock_is_explained() {
    let report = hosted().runs(3).explore(async || {
        let stored = Instant::now();
        tokio::time::advance(3_600 * SECOND).await;
        assert!(stored.elapsed() >= 3_600 * SECOND);
    });
    assert_contains(report.unwrap(), "`std::time::Instant` and `SystemTime` do not follow it");
}

#[test]
fn the_clock_is_not_blamed_for_a_race_a_deadlock_or_a_failure_at_time_zero() {
    let race = hosted().explore(async || {
        sleep(SECOND).await;
        lost_update().await;
    });
    let deadlock = hosted().runs(2).explore(std::future::pending::<()>);
    let at_once = hosted().runs(2).explore(async || Err::<(), _>("no"));
    for report in [race, deadlock, at_once].map(Result::unwrap) {
        assert!(report.failed() > 0 && !report.to_string().contains(VIRTUAL_TIME), "{report}");
    }
}

#[test]
fn a_panic_that_leaves_the_executor_gives_its_message_line_and_seed() {
    struct Fragile;
    impl Wake for Fragile {
        fn wake(self: Arc<Self>) {
            panic!("the waker broke");
        }
    }
    let line = line!() - 3;
    // Tokio's timer calls this waker, outside any task.
    let body = async || {
        let waker = Waker::from(Arc::new(Fragile));
        let mut timer = pin!(unconstrained(sleep(SECOND)));
        assert!(timer.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        sleep(2 * SECOND).await;
    };
    let Some(child) = Child::running(|| drop(hosted().seed(7).test(body))) else { return };
    let text = Output::of(&mut child.command()).text;
    assert_contains(&text, "INTLVS=7 cannot go on");
    assert_contains(&text, format!("{}:{line}: the waker broke", file!()));
}
