//! No process outlives its harness. Each test watches processes that its own child has started.

use std::{
    env, fs,
    io::Write,
    os::unix::process::parent_id,
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use super::forking;
use crate::{isolation::block, support::Child};

const PIDS: &str = "SUITE_PIDS";

fn pid_file() -> PathBuf {
    env::var_os(PIDS).unwrap().into()
}

/// Notes the run's process, the one that forked it, and one that it starts.
#[expect(clippy::zombie_processes, reason = "the harness is to end it")]
fn note_family() {
    let helper = Command::new("sleep").arg("600").spawn().unwrap();
    let line = format!("{} {} {}\n", process::id(), parent_id(), helper.id());
    let mut file = fs::File::options().append(true).open(pid_file()).unwrap();
    file.write_all(line.as_bytes()).unwrap();
}

fn noted(file: &Path) -> Vec<String> {
    fs::read_to_string(file).unwrap().split_whitespace().map(str::to_owned).collect()
}

fn is_alive(pid: &String) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status"));
    status.is_ok_and(|status| !status.contains("\nState:\tZ"))
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let happened = (0..6_000).any(|_| {
        sleep(Duration::from_millis(10));
        is_so()
    });
    assert!(happened, "it did not happen within a minute");
}

#[test]
fn nothing_that_a_run_started_is_left_when_the_harness_returns() {
    let Some(child) = Child::running(|| {
        forking().runs(4).jobs(2).test(async || note_family());
        let pids = noted(&pid_file());
        assert_eq!(pids.len(), 12);
        wait_until(|| !pids.iter().any(is_alive));
    }) else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = child.run([(PIDS, file.path())]);
    assert!(output.status.success(), "{}", output.text);
}

#[test]
fn nothing_that_the_earlier_code_started_in_the_copy_is_left() {
    let Some(child) = Child::running(|| {
        let mut helper = Command::new("sleep").arg("600").spawn().unwrap();
        forking().runs(1).test(async || fs::write(pid_file(), helper.id().to_string()));
        helper.kill().and_then(|()| helper.wait()).unwrap();
    }) else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(child.run([(PIDS, file.path())]).status.success());
    wait_until(|| !is_alive(&noted(file.path())[0]));
}

#[test]
fn no_process_or_file_is_left_when_the_test_is_killed_in_the_middle_of_a_run() {
    let body = async || {
        #[cfg(feature = "temp-dir")]
        fs::write(interleavings::temp_dir().join("journal"), "begin").unwrap();
        note_family();
        block()
    };
    let harness = forking().timeout(Duration::from_secs(600));
    let Some(child) = Child::running(|| drop(harness.test(body))) else { return };
    let (file, folder) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    let mut command = child.command();
    command.env(PIDS, file.path()).env("TMPDIR", folder.path()).stdout(Stdio::null());
    let mut test = command.spawn().unwrap();
    wait_until(|| noted(file.path()).len() == 3);
    let pids = noted(file.path());
    let were_alive = pids.iter().all(is_alive);

    test.kill().and_then(|()| test.wait()).unwrap();
    assert!(were_alive);
    wait_until(|| !pids.iter().any(is_alive));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_copy_that_is_still_in_the_earlier_code_dies_with_the_test() {
    let Some(child) = Child::running(|| {
        if noted(&pid_file()).is_empty() {
            fs::write(pid_file(), "first").unwrap();
            forking().test(async || {});
        }
        fs::write(pid_file(), format!("first {}", process::id())).unwrap();
        block()
    }) else {
        return;
    };
    let (file, folder) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    let mut command = child.command();
    command.env(PIDS, file.path()).env("TMPDIR", folder.path()).stdout(Stdio::null());
    let mut test = command.spawn().unwrap();
    wait_until(|| noted(file.path()).len() == 2);
    test.kill().and_then(|()| test.wait()).unwrap();
    wait_until(|| !is_alive(&noted(file.path())[1]));
}
