//! The command together with other tools. A test fails if its tool is missing.

use std::net::TcpListener;

use crate::support::Project;

#[test]
#[ignore = "it needs cargo-nextest"]
fn nextest_runs_the_tests_and_its_replay_works() {
    let project = Project::fixtures();
    let filter = "--test policy -E 'test(hash_order) | test(counts_in_a_static)'";
    let line = format!("cargo interleavings nextest run --runs 100 --no-fail-fast {filter}");
    let outcome = project.run(&line).says("1 explored in 100 runs").says("1 failed");
    assert_eq!(outcome.code, 100, "that is nextest's code for a failed test");
    outcome.replays()[0].fails_the_same_way(project);
}

#[test]
#[ignore = "it needs a kernel that lets users make namespaces"]
fn a_sandbox_keeps_runs_apart_and_every_test_off_the_network() {
    let project = Project::fixtures();
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let variable = format!("OUTSIDE={}", outside.local_addr().unwrap());
    let options = "--sandbox --jobs 2 --runs 50 --test sandbox -- --ignored";
    let outcome = project.run(&format!("{variable} cargo interleavings test {options}"));
    assert_eq!(outcome.passes().says("ok. 2 passed").reports()[0]["passed"], 50);
    assert!(!project.folder.join("suite/state.db").exists());
}

#[test]
#[ignore = "it needs valgrind"]
fn stopped_polls_are_clean_under_valgrind() {
    let runner = r#"--config 'target."cfg(unix)".runner = "valgrind --error-exitcode=1"'"#;
    let line = format!(
        "ulimit -c 0; cargo interleavings test --runs 10 {runner} --test generated one_program"
    );
    // The summary has a count of runs only if they were really made under valgrind.
    Project::fixtures().run(&line).passes().says("2 explored in 20 runs");
}
