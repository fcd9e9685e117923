//! A run that outlasts `timeout`.

use std::{future::pending, thread::sleep, time::Duration};

use interleavings::{FailureKind, Harness, Search, choose, spawn, yield_now};

use super::forking;
use crate::{
    isolation::block,
    support::{Child, assert_contains, only_failure},
};

const LIMIT: Duration = Duration::from_secs(1);

fn limited() -> Harness {
    forking().timeout(LIMIT)
}

#[test]
fn a_blocked_run_is_a_timeout_that_names_its_task_and_the_others_go_on() {
    let line = line!() + 3;
    let body = async || {
        if choose(4) == 1 {
            spawn(async { block() }).await.unwrap();
        }
    };
    let report = limited().search(Search::Exhaustive).explore(body).unwrap();
    let failure = only_failure(&report);
    assert_eq!((failure.kind(), report.passed()), (FailureKind::Timeout, 3));
    assert_contains(failure, "stopped after 1s");
    assert_contains(failure, format!("the task spawned at {}:{line}", file!()));
}

#[test]
fn the_limit_is_on_the_whole_run() {
    let body = async || {
        loop {
            sleep(LIMIT / 100);
            yield_now().await;
        }
    };
    let report = limited().runs(1).seed(9).explore(body).unwrap();
    assert_eq!(only_failure(&report).kind(), FailureKind::Timeout);
    assert_eq!(report.failing_seeds(), [9]);
}

#[test]
fn the_limit_is_not_on_the_campaign() {
    let report = limited().runs(30).explore(async || sleep(LIMIT / 25)).unwrap();
    assert_eq!(report.passed(), 30);
}

#[test]
fn the_longest_limit_is_accepted() {
    assert_eq!(forking().timeout(Duration::MAX).explore(async || {}).unwrap().passed(), 20);
}

#[test]
fn a_deadlock_is_not_taken_for_a_timeout_although_its_backtraces_are_slow() {
    let report = limited().runs(1).explore(pending::<()>).unwrap();
    assert_eq!(only_failure(&report).kind(), FailureKind::Deadlock);
    assert_eq!(only_failure(&report).is_reproducible(), Some(true));
}

#[test]
fn a_slow_panic_hook_does_not_count() {
    let Some(child) = Child::running(|| {
        std::panic::set_hook(Box::new(|_| sleep(LIMIT + LIMIT / 5)));
        let harness = Harness::new().isolation(interleavings::Isolation::Process).timeout(LIMIT);
        println!("kind: {}", only_failure(&harness.explore(async || panic!()).unwrap()).kind());
    }) else {
        return;
    };
    assert_contains(child.run([("INTLVS", "0"), ("RUST_TEST_NOCAPTURE", "1")]).text, "kind: panic");
}

#[test]
#[expect(unsafe_code)]
fn a_run_is_asked_to_end_and_is_killed_if_it_does_not() {
    extern "C" fn refuse(_: i32) {
        let words = "[asked to end]";
        // SAFETY: the bytes are valid, and a signal handler may call this.
        unsafe { libc::write(2, words.as_ptr().cast(), words.len()) };
    }
    let body = async || {
        // SAFETY: the handler has the signature that the system expects.
        unsafe { libc::signal(libc::SIGTERM, refuse as extern "C" fn(i32) as libc::sighandler_t) };
        block()
    };
    let Some(child) = Child::running(|| drop(limited().runs(1).test(body))) else { return };
    let text = child.run([("RUST_TEST_NOCAPTURE", "1")]).text;
    assert_eq!(text.matches("[asked to end]").count(), 1, "{text}");
    assert_contains(text, "timeout (1 run)");
}
