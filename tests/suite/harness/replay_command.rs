//! The command that ends a report.

use std::thread;

use interleavings::test;

use crate::support::{Child, Output, assert_contains, lost_update};

fn command_in(output: &Output) -> &str {
    let line = output.text.lines().find_map(|line| line.strip_prefix("replay: "));
    line.unwrap_or_else(|| panic!("no command in:\n{}", output.text))
}

fn this_test() -> String {
    thread::current().name().unwrap().to_owned()
}

#[test]
fn it_names_the_target_its_features_and_the_test() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let output = Output::of(child.command().arg("--test-threads=1"));
    let command = command_in(&output);
    assert_contains(command, " cargo test ");
    assert_contains(command, " --test suite ");
    assert!(command.ends_with(&format!(" -- --exact {}", this_test())), "{command}");
    let features = command.split_once("--test suite").unwrap().1;
    let has_tokio = features.contains("--all-features") || features.contains("tokio");
    assert_eq!(has_tokio, cfg!(feature = "tokio"), "{command}");
}

#[test]
fn it_includes_ignored_tests_if_this_run_did() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let output = Output::of(child.command().arg("--include-ignored"));
    assert!(command_in(&output).ends_with(" --include-ignored"));
}

#[test]
fn on_a_thread_of_the_users_it_repeats_the_filter() {
    let Some(child) = Child::running(|| {
        let worker = thread::Builder::new().name("pool-1".to_owned());
        worker.spawn(|| test(100, 0, lost_update)).unwrap().join().unwrap();
    }) else {
        return;
    };
    let output = Output::of(&mut child.command());
    assert!(command_in(&output).ends_with(&format!(" -- --exact {}", this_test())));
}

#[cfg(unix)]
#[test]
fn without_cargo_it_starts_the_executable_and_a_shell_replays_the_failure() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let mut command = child.command();
    let search = Output::of(command.env_remove("CARGO_PKG_NAME"));
    let mut shell = std::process::Command::new("sh");
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let replay = Output::of(shell.args(["-c", command_in(&search)]));
    assert_contains(&replay.text, "1 of 1 run failed");
    assert_contains(&replay.text, search.text.lines().find(|line| line.contains("left:")).unwrap());
}
