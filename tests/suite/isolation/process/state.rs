//! What a run's process shares with the test, and what it does not.

use std::{
    cell::Cell,
    env, fs,
    sync::{
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use futures::channel::oneshot;
use interleavings::FailureKind;

use super::forking;
use crate::support::{Child, assert_contains, only_failure};

#[test]
fn each_run_has_new_statics_and_thread_locals() {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static IS_USED: Cell<bool> = const { Cell::new(false) });
    IS_USED.set(true);
    let body = async || assert_eq!((RUNS.fetch_add(1, Relaxed), IS_USED.replace(true)), (0, false));
    assert_eq!(forking().jobs(2).explore(body).unwrap().passed(), 20);
}

#[test]
fn a_run_sees_what_the_earlier_code_made_and_its_writes_stay_in_its_process() {
    let balance = AtomicU64::new(0);
    balance.store(7, Relaxed);
    let body = async || assert_eq!(balance.fetch_add(1, Relaxed), 7);
    assert_eq!(forking().explore(body).unwrap().passed(), 20);
    assert_eq!(balance.into_inner(), 7);
}

#[test]
fn a_run_may_start_threads_without_harm_to_what_the_body_borrows() {
    let borrowed = [7_u8; 4_096];
    let body = async || {
        let work = || std::hint::black_box([0_u8; 500_000]).len();
        thread::scope(|scope| drop([(); 4].map(|()| scope.spawn(work))));
        assert_eq!(borrowed, [7; 4_096]);
    };
    assert_eq!(forking().runs(2).explore(body).unwrap().passed(), 2);
}

#[test]
fn a_wait_for_a_thread_from_the_earlier_code_is_explained() {
    let (requests, inbox) = mpsc::channel::<oneshot::Sender<()>>();
    thread::spawn(move || inbox.into_iter().try_for_each(|reply| reply.send(())));
    let body = async || {
        let (reply, answer) = oneshot::channel();
        requests.send(reply).unwrap();
        answer.await
    };
    let report = forking().runs(1).diagnose(false).explore(body).unwrap();
    assert_eq!(only_failure(&report).kind(), FailureKind::Deadlock);
    assert_contains(report, "the test had started 1 thread before the harness");
}

#[test]
fn the_earlier_code_starts_again_from_the_first_working_directory() {
    let folder = tempfile::tempdir().unwrap();
    let Some(child) = Child::running(|| {
        env::set_current_dir("data").unwrap();
        forking().runs(2).test(async || {
            assert_eq!(fs::read_to_string("name").unwrap(), "ours");
            env::set_current_dir("..")
        });
    }) else {
        return;
    };
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::write(folder.path().join("data/name"), "ours").unwrap();
    let output = crate::support::Output::of(child.command().current_dir(&folder));
    assert!(output.status.success(), "{}", output.text);
}

#[test]
#[expect(unsafe_code)]
fn the_earlier_code_may_clear_the_environment_and_set_variables() {
    let Some(child) = Child::running(|| {
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("INTLV")) {
            // SAFETY: the child has no other test, and so no other thread at work.
            unsafe { env::remove_var(name) };
        }
        // SAFETY: as above.
        unsafe { env::set_var("REGION", "north") };
        forking().runs(2).test(async || assert_eq!(env::var("REGION").unwrap(), "north"));
    }) else {
        return;
    };
    let output = child.run([("REGION", "south")]);
    assert!(output.status.success(), "{}", output.text);
}

#[test]
fn a_thread_that_the_earlier_code_left_running_is_an_error() {
    let is_done = AtomicBool::new(false);
    let outcome = thread::scope(|scope| {
        let spin = || {
            while !is_done.load(Relaxed) {
                thread::yield_now();
            }
        };
        thread::Builder::new().name("spinner".into()).spawn_scoped(scope, spin).unwrap();
        let outcome = forking().runs(1).explore(async || {});
        is_done.store(true, Relaxed);
        outcome
    });
    assert_contains(outcome.unwrap_err(), "`spinner`, is still running, so it is not safe to fork");
}
