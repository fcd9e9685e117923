//! Binaries, examples, doctests and targets with a harness of their own.

use crate::support::Project;

const RUN: &str = "cargo interleavings run --runs 200 -p plain";

#[test]
fn a_race_in_a_binary_replays_with_its_arguments() {
    let project = Project::fixtures();
    let outcome = project.run(&format!("{RUN} -- racy")).fails().says("main: race: ");
    outcome.replays()[0].fails_the_same_way(project).says("--bin plain -- racy");
}

#[test]
fn a_correct_binary_is_explored_and_prints_once() {
    let outcome = Project::fixtures().run(RUN).passes().says("1 explored in 200 runs");
    assert_eq!(outcome.text.matches("both additions count").count(), 1, "{}", outcome.text);
}

#[test]
fn a_race_in_an_example_replays() {
    let project = Project::fixtures();
    let outcome = project.run(&format!("{RUN} --example lost_update")).fails();
    outcome.says("an addition is lost").replays()[0].fails_the_same_way(project);
}

#[test]
fn a_doctest_runs_and_is_counted_as_not_explored() {
    let outcome = Project::fixtures().run("cargo interleavings test -p plain --doc").passes();
    outcome.says("ok. 1 passed").says("because it is a doctest").says("1 not explored, 0 failed");
}

#[test]
fn a_harness_of_its_own_runs_once_and_is_counted_as_not_explored() {
    let outcome = Project::fixtures().run("cargo interleavings test --test own_harness").passes();
    let outcome =
        outcome.says("because it has a harness of its own").says("1 not explored, 0 failed");
    assert_eq!(outcome.text.matches("its own has run").count(), 1, "{}", outcome.text);
}
