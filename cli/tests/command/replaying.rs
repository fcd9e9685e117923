//! What a replay shows, and what a failure leaves for the runs after it.

use crate::support::Project;

const TEST: &str = "cargo interleavings test --test bank";
const RACE: &str = include_str!("samples/threads.rs");
const ASSERTION: &str = "assert_eq!(*balance.lock().unwrap(), 15);";

fn bank(name: &str, test: &str) -> Project {
    let project = Project::package(name, "");
    project.write("tests/bank.rs", test);
    project
}

#[test]
fn every_failing_seed_replays_alone() {
    let project = bank("each_seed", RACE);
    let reports = project.run(&format!("{TEST} --runs 100")).fails().reports();
    let words = reports[0]["failing_seeds"].as_array().unwrap();
    assert!(words.len() >= 10, "{words:?}");
    for word in &words[..10] {
        project.run(&format!("INTLVS={word} {TEST}")).fails().says("1 of 1 run failed");
    }
}

#[test]
fn a_replay_that_passes_says_whether_the_build_has_changed() {
    let excusable = format!("if std::env::var_os(\"EXCUSED\").is_none() {{ {ASSERTION} }}");
    let project = bank("replayed", &RACE.replace(ASSERTION, &excusable));
    let outcome = project.run(&format!("{TEST} --runs 100")).fails();
    let replay = outcome.replays()[0].command;
    let excused = project.run(&format!("EXCUSED=1 {replay}")).passes();
    excused.says("The replay passed, although the build has not changed");

    project.write("tests/bank.rs", &RACE.replace(ASSERTION, ""));
    project.run(replay).passes().says("The replay passed").says("the build has changed");
    project.run(&format!("INTLV_DENY_WARNINGS=1 {replay}")).fails().says("nothing was explored");
}

#[test]
fn a_failure_that_skips_its_clean_up_is_reported_with_what_it_left() {
    let guarded = format!(
        "let lock = std::env::var(\"SCRATCH\").unwrap() + \"/bank.lock\";
         std::fs::File::create_new(&lock).unwrap();
         {ASSERTION}
         std::fs::remove_file(lock).unwrap();"
    );
    let project = bank("leftovers", &RACE.replace(ASSERTION, &guarded));
    let outcome = project.run(&format!("{TEST} --runs 100")).fails().says("/bank.lock behind");
    outcome.replays()[0].fails_the_same_way(&project).says("right: 15");
}
