//! A run whose process ends before the run does.

use std::{cell::Cell, hint::black_box, process};

use interleavings::{FailureKind, Harness, Isolation, Search, async_wrap, choose, yield_now};

use super::{forking, raise};
use crate::{
    isolation::replay_word,
    support::{Child, assert_contains, harness, only_failure},
};

/// Calls `end` in the runs that lose an update.
async fn ends_on_a_race(end: fn()) {
    let balance = Cell::new(0);
    let deposit = async || {
        let seen = async_wrap(async { balance.get() }).await;
        async_wrap(async { balance.set(seen + 1) }).await;
    };
    futures::join!(deposit(), deposit());
    if balance.get() != 2 {
        end();
    }
}

/// The same runs crash as would panic, and the rest go on.
#[track_caller]
fn assert_crashes(end: fn(), how: &str) -> String {
    let report = forking().diagnose(false).explore(async || ends_on_a_race(end).await).unwrap();
    let panics = harness().runs(20).explore(async || ends_on_a_race(|| panic!()).await).unwrap();
    let failure = only_failure(&report);
    assert_eq!(failure.kind(), FailureKind::Crash);
    assert_contains(failure.message(), how);
    assert!(report.runs() == 20 && report.passed() > 0);
    assert_eq!(failure.seeds(), panics.failing_seeds());
    report.to_string()
}

#[test]
fn an_abort_is_a_crash() {
    assert_crashes(|| process::abort(), "SIGABRT");
}

#[test]
fn an_early_exit_is_a_crash_whatever_its_code() {
    assert_crashes(|| process::exit(0), "exit status: 0");
    assert_crashes(|| process::exit(3), "exit status: 3");
}

#[test]
fn a_signal_is_a_crash() {
    assert_crashes(|| raise(libc::SIGKILL), "SIGKILL");
    assert_crashes(|| raise(libc::SIGTERM), "SIGTERM");
}

#[test]
fn a_stack_overflow_is_a_crash_that_says_so() {
    fn dig() -> u64 {
        if black_box(false) { 0 } else { black_box([dig(); 64])[0] }
    }
    assert_contains(assert_crashes(|| _ = dig(), "SIGABRT"), "has overflowed its stack");
}

#[test]
fn a_panic_while_unwinding_is_a_crash_that_gives_both_messages() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("the second");
        }
    }
    let body = async || {
        let _bomb = Bomb;
        panic!("the first")
    };
    let report = forking().runs(1).diagnose(false).explore(body).unwrap();
    assert_eq!(only_failure(&report).kind(), FailureKind::Crash);
    assert_contains(&report, "the first");
    assert_contains(&report, "the second");
}

#[test]
fn a_crash_is_confirmed_shrunk_and_explained() {
    let body = async || ends_on_a_race(|| process::abort()).await;
    let report = forking().explore(body).unwrap();
    let failure = only_failure(&report);
    assert_eq!(failure.is_reproducible(), Some(true));
    assert_contains(failure.race().unwrap(), file!());

    let schedule = failure.schedule().unwrap();
    assert_eq!(schedule.forced_choices(), 1);
    let replayed = forking().replay(schedule.clone()).explore(body).unwrap();
    assert_eq!(only_failure(&replayed).kind(), FailureKind::Crash);
}

#[test]
fn a_crash_too_late_to_be_traced_is_still_reproducible() {
    let body = async || {
        for _ in 0..21_000 {
            yield_now().await;
        }
        process::abort()
    };
    let report = forking().runs(1).explore(body).unwrap();
    assert_eq!(only_failure(&report).is_reproducible(), Some(true));
}

#[test]
fn an_exhaustive_search_goes_on_past_crashes_and_tells_them_apart() {
    let body = async || match (choose(2), choose(3)) {
        (0, 0) => process::abort(),
        (1, 0) => raise(libc::SIGKILL),
        (_, pick) => assert_ne!(pick, 2),
    };
    let report = forking().search(Search::Exhaustive).explore(body).unwrap();
    assert!(report.is_exhaustive());
    assert_eq!((report.runs(), report.passed(), report.failures().len()), (6, 2, 3));
}

#[test]
fn the_printed_command_replays_a_crash() {
    let body = async || {
        if choose(10) == 7 {
            process::abort();
        }
    };
    let harness = Harness::new().isolation(Isolation::Process);
    let Some(child) = Child::running(|| drop(harness.test(body))) else { return };
    let text = child.run([("INTLVR", "100")]).text;
    let replayed = child.run([("INTLVS", replay_word(&text))]).text;
    assert_contains(&replayed, "1 of 1 run failed");
    assert_contains(&replayed, "SIGABRT");
}
