//! A folder for each run.

use std::{collections::BTreeSet, fs, path::PathBuf, sync::Mutex};

use interleavings::{Isolation, choose, spawn, temp_dir};

use crate::support::{Child, assert_contains, harness};

/// Runs `child` with a temporary folder of its own, and expects it to leave nothing there.
#[cfg(unix)]
#[track_caller]
fn assert_leaves_nothing(child: &Child) {
    let folder = tempfile::tempdir().unwrap();
    let output = child.run([("TMPDIR", folder.path())]);
    assert!(output.status.success(), "{}", output.text);
    let left: Vec<_> = fs::read_dir(&folder).unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}

fn fill_new_folder() -> PathBuf {
    let folder = temp_dir();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    fs::create_dir(folder.join("logs")).unwrap();
    fs::write(folder.join("logs/journal"), "begin").unwrap();
    folder
}

#[test]
fn each_run_has_an_empty_folder_that_is_removed_whether_it_passes_or_not() {
    for isolation in [Isolation::InProcess, Isolation::Thread] {
        let folders = Mutex::new(BTreeSet::new());
        let body = async || {
            let folder = fill_new_folder();
            folders.lock().unwrap().insert(folder);
            assert_eq!(choose(2), 0);
        };
        let harness = harness().runs(30).jobs(2).diagnose(false).isolation(isolation);
        let report = harness.explore(body).unwrap();
        assert!(report.passed() > 0 && report.failed() > 0);
        let folders = folders.into_inner().unwrap();
        assert_eq!(folders.len(), 30);
        assert!(!folders.iter().any(|folder| folder.exists()));
    }
}

#[test]
fn it_is_one_folder_for_all_the_runs_tasks_and_outlasts_their_destructors() {
    struct Flushes<'a>(PathBuf, &'a Mutex<bool>);
    impl Drop for Flushes<'_> {
        fn drop(&mut self) {
            *self.1.lock().unwrap() = fs::write(self.0.join("last"), "end").is_ok();
        }
    }
    static HAS_FLUSHED: Mutex<bool> = Mutex::new(false);
    harness().runs(1).test(async || {
        assert_eq!(spawn(async { temp_dir() }).await.unwrap(), temp_dir());
        let journal = Flushes(temp_dir(), &HAS_FLUSHED);
        spawn(async move {
            let _journal = journal;
            std::future::pending::<()>().await;
        });
    });
    assert!(*HAS_FLUSHED.lock().unwrap());
}

#[test]
fn a_nested_run_has_its_own() {
    harness().runs(1).test(async || {
        let outer = fill_new_folder();
        harness().runs(1).test(async || assert_ne!(fill_new_folder(), outer));
        assert!(outer.join("logs").exists());
    });
}

#[cfg(unix)]
#[test]
fn it_is_not_made_until_it_is_used() {
    let body = async || assert_eq!(fs::read_dir(std::env::temp_dir()).unwrap().count(), 0);
    let Some(child) = Child::running(|| drop(harness().runs(1).test(body))) else { return };
    assert_leaves_nothing(&child);
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_made_fails_the_run_with_its_path() {
    let body = async || drop(temp_dir());
    let Some(child) = Child::running(|| drop(harness().runs(1).test(body))) else { return };
    let folder = tempfile::tempdir().unwrap();
    let text = child.run([("TMPDIR", folder.path().join("missing"))]).text;
    assert_contains(&text, "`temp_dir` could not make a folder");
    assert_contains(&text, "missing");
}

#[cfg(all(feature = "process", target_os = "linux"))]
#[test]
fn it_is_removed_after_a_crash_and_after_a_timeout_before_the_next_run() {
    use interleavings::{FailureKind, Search};

    let body = async || {
        let folder = fill_new_folder();
        assert_eq!(fs::read_dir(folder.parent().unwrap()).unwrap().count(), 1);
        match choose(5) {
            1 => std::process::abort(),
            2 => super::block(),
            _ => {}
        }
    };
    let Some(child) = Child::running(|| {
        let harness = harness().isolation(Isolation::Process).search(Search::Exhaustive);
        let report = harness.timeout(std::time::Duration::from_secs(1)).explore(body).unwrap();
        let kinds: Vec<_> = report.failures().iter().map(|failure| failure.kind()).collect();
        assert!(kinds.contains(&FailureKind::Crash) && kinds.contains(&FailureKind::Timeout));
        assert_eq!(report.passed(), 3, "{report}");
    }) else {
        return;
    };
    assert_leaves_nothing(&child);
}
