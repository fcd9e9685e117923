//! `Isolation::Thread`, beside the default.

use std::{
    cell::Cell,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use interleavings::{Harness, Isolation};

use crate::support::{harness, lost_update};

fn on_threads() -> Harness {
    harness().isolation(Isolation::Thread)
}

async fn expects_new_thread_locals() {
    thread_local!(static IS_USED: Cell<bool> = const { Cell::new(false) });
    assert!(!IS_USED.replace(true));
}

#[test]
fn runs_share_thread_locals_by_default() {
    assert_eq!(harness().explore(expects_new_thread_locals).unwrap().failed(), 99);
}

#[test]
fn each_run_has_new_thread_locals() {
    for jobs in [1, 2] {
        assert_eq!(on_threads().jobs(jobs).explore(expects_new_thread_locals).unwrap().failed(), 0);
    }
}

#[test]
fn thread_locals_are_dropped_before_the_next_run_and_statics_are_shared() {
    static DROPS: AtomicU64 = AtomicU64::new(0);
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    thread_local!(static LOCAL: Counted = const { Counted });

    let runs = AtomicU64::new(0);
    let body = async || LOCAL.with(|_| assert_eq!(runs.fetch_add(1, Relaxed), DROPS.load(Relaxed)));
    assert_eq!(on_threads().explore(body).unwrap().failed(), 0);
    assert_eq!(DROPS.load(Relaxed), 100);
}

#[test]
fn the_report_is_the_same_as_in_process() {
    let [here, there] = [harness(), on_threads()].map(|one| one.explore(lost_update).unwrap());
    assert!(here.failures()[0].race().is_some());
    assert_eq!(here, there);
}

#[test]
fn a_runs_thread_is_named_after_the_test() {
    let test = thread::current();
    let body = async || assert_eq!(thread::current().name(), test.name());
    assert_eq!(on_threads().runs(1).explore(body).unwrap().failed(), 0);
}

#[cfg(all(feature = "process", target_os = "linux"))]
#[test]
fn a_thread_that_cannot_be_started_is_an_error() {
    use rustix::process::{Resource, Rlimit, setrlimit};

    let Some(child) = crate::support::Child::running(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status.split_whitespace().skip_while(|&word| word != "VmSize:");
        let size = words.nth(1).unwrap().parse::<u64>().unwrap() << 10;
        // There is room for the watchdog's stack, and for no run's.
        setrlimit(Resource::As, Rlimit { current: Some(size + (6 << 20)), maximum: None }).unwrap();
        for harness in [harness().isolation(Isolation::Thread), harness().jobs(4)] {
            let error = harness.explore(async || {}).unwrap_err();
            assert!(matches!(error, interleavings::Error::Thread { .. }), "{error}");
        }
    }) else {
        return;
    };
    let output = crate::support::Output::of(&mut child.command());
    assert!(output.status.success(), "{}", output.text);
}
