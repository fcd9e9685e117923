//! What the command makes of the fixtures.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, thread,
};

use crate::support::{Outcome, Project, files};

/// Always the whole workspace, so that there is one build.
const TEST: &str = "cargo interleavings test --workspace";

/// The heading under which the index page has each test, by its target and name.
fn headings(outcome: &Outcome) -> BTreeMap<String, String> {
    let page = fs::read_to_string(outcome.out_folder().join("index.html")).unwrap();
    let (mut heading, mut headings) = (String::new(), BTreeMap::new());
    for line in page.replace("<wbr>", "").lines() {
        if let Some(title) = line.strip_prefix("<h2>") {
            heading = title.replace("</h2>", "");
        } else if let Some(row) = line.strip_prefix("<tr><th>") {
            let mut name = row.split("<td>").next().unwrap();
            if let Some((page, rest)) =
                name.strip_prefix("<a href=\"").and_then(|a| a.split_once("\">"))
            {
                assert!(outcome.out_folder().join(page).exists(), "{row}");
                name = rest.trim_end_matches("</a>");
            }
            headings.insert(name.to_owned(), heading.clone());
        }
    }
    headings
}

fn module_of(test: &str) -> &str {
    test.split("::").next().unwrap()
}

#[test]
#[ignore = "slow"]
fn each_test_ends_as_its_module_says() {
    let project = Project::fixtures();
    let outcome = project.run(&format!("{TEST} --runs 200 --no-fail-fast")).fails();
    let (headings, text) = (headings(&outcome), &outcome.text);
    let mut listed = 0;
    for line in text.lines().filter(|line| line.starts_with("test ") && line.contains(" ... ")) {
        let test = line.split(' ').nth(1).unwrap();
        let heading = match module_of(test) {
            "explored" | "race_with_latency" => Some("Explored"),
            "one_order" => Some("One order only"),
            "not_explored" => Some("Not explored"),
            "race" | "broken" => Some("Failed"),
            _ => None,
        };
        assert_eq!(line.ends_with("FAILED"), heading == Some("Failed"), "{line}\n{text}");
        listed += usize::from(heading.is_some());
        for (name, actual) in
            headings.iter().filter(|(name, _)| name.ends_with(&format!(" {test}")))
        {
            assert_eq!(Some(actual.as_str()), heading, "{name}\n{text}");
        }
    }
    assert!(listed > 30 && headings.len() == listed, "{headings:#?}\n{text}");

    let (reports, replays) = (outcome.reports(), outcome.replays());
    let has_report =
        |name: &&String| !name.contains(" not_explored::") && !name.contains(" broken::");
    let reported = BTreeSet::from_iter(reports.iter().map(|report| report["test"].as_str()));
    assert_eq!(reported.len(), headings.keys().filter(has_report).count(), "{text}");
    for report in &reports {
        assert_eq!(report["runs"], 200, "{report:#}");
        if module_of(report["test"].as_str().unwrap()) == "race" {
            let failure = &report["failures"][0];
            assert!(report["passed"] != 0 && failure["reproducible"] == true, "{report:#}");
            let replay = replays.iter().find(|replay| replay.command == failure["replay"]);
            replay.expect(text).fails_the_same_way(&project);
        }
    }
}

#[test]
#[ignore = "slow"]
fn runs_end_with_the_count_the_time_or_the_orders() {
    let project = Project::fixtures();
    let runs = |options: &str, test: &str| {
        let outcome = project.run(&format!("{TEST} {options} --test policy {test}")).passes();
        outcome.reports()[0]["runs"].as_u64().unwrap()
    };
    assert!((2..=1_000).contains(&runs("", "counts_in_a_static")));
    assert_eq!(runs("--time 1ns", "counts_in_a_static"), 2);
    assert_eq!(runs("--time 1h --runs 7", "counts_in_a_static"), 7);
    assert_eq!(runs("--time 1h", "has_one_task"), 10);
}

#[test]
#[ignore = "slow"]
fn jobs_and_shards_make_the_same_runs() {
    let project = Project::fixtures();
    let seeds = |start: &str| {
        let outcome =
            project.run(&format!("{start} --runs 60 --workspace --test policy random_number"));
        outcome.fails().reports()[0]["failing_seeds"].as_array().unwrap().clone()
    };
    let all = seeds("cargo interleavings test");
    assert_eq!(seeds("cargo interleavings test --jobs 3"), all);
    let shards =
        [1, 2].map(|nth| seeds(&format!("INTLV_SHARD={nth}/2 cargo interleavings test"))).concat();
    assert!(shards.len() == all.len() && shards.iter().all(|seed| all.contains(seed)));
}

#[test]
#[ignore = "slow"]
fn a_replay_repeats_the_latency() {
    let project = Project::fixtures();
    let outcome = project
        .run(&format!("{TEST} --latency 1s --runs 100 --tests --no-fail-fast race_with_latency::"));
    let outcome = outcome.fails().says("0 explored, 0 with one order only, 0 not explored");
    assert!(!outcome.replays().is_empty(), "{}", outcome.text);
    for replay in outcome.replays() {
        replay.fails_the_same_way(&project).says("--latency=1s");
    }
}

#[test]
#[ignore = "slow"]
fn a_schedule_replays_and_prints_only_its_own_run() {
    let project = Project::fixtures();
    let line = format!("{TEST} --runs 100 --test policy hash_order");
    let report = &project.run(&line).fails().reports()[0];
    let schedule = report["failures"][0]["schedule"].as_str().unwrap();
    let replay =
        project.run(&format!("INTLVS={schedule} {line}")).fails().says("1 of 1 run failed");
    assert_eq!(replay.text.matches("a line from the test\n").count(), 1, "{}", replay.text);
}

#[test]
#[ignore = "slow"]
fn a_bad_variable_fails_even_a_test_that_should_panic() {
    let outcome =
        Project::fixtures().run(&format!("INTLVR=many {TEST} --test attributes always_panics"));
    outcome.fails().says("0 passed; 2 failed").says("INTLVR=\"many\": expected a whole number");
}

#[test]
#[ignore = "slow"]
fn calls_at_once_have_their_own_summaries_and_change_nothing() {
    let project = Project::fixtures();
    project.run(&format!("{TEST} --no-run")).passes().never_says("explored");
    let before = files(&project.folder);
    thread::scope(|scope| {
        for (test, summary) in [
            ("counts_in_a_static", "1 explored in 50 runs, 0 with one order only"),
            ("has_one_task", "0 explored, 1 with one order only"),
            ("no_such_test", "no tokio test ran"),
        ] {
            let (project, line) = (&project, format!("{TEST} --runs 50 --test policy {test}"));
            scope.spawn(move || project.run(&line).passes().says(summary).never_says("Compiling"));
        }
    });
    assert_eq!(files(&project.folder), before);
    assert!(!project.folder.join("target").exists());
}

#[test]
#[ignore = "slow"]
fn nextest_runs_the_tests_and_its_replay_works() {
    let project = Project::fixtures();
    if project.run("cargo nextest --version").code != 0 {
        return eprintln!("cargo-nextest is not installed, so it is not checked");
    }
    let filter = "-E 'test(hash_order) | test(counts_in_a_static)'";
    let line =
        format!("cargo interleavings nextest run --runs 100 --workspace --no-fail-fast {filter}");
    let outcome = project.run(&line).says("1 explored in 100 runs").says("1 failed");
    assert_eq!(outcome.code, 100, "that is nextest's code for a failed test");
    outcome.replays()[0].fails_the_same_way(&project);
}

#[test]
#[ignore = "slow"]
fn a_sandbox_keeps_runs_apart_and_every_test_off_the_network() {
    let project = Project::fixtures();
    let outside = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let outside = format!("OUTSIDE={}", outside.local_addr().unwrap());
    let options = "--sandbox --jobs 2 --runs 50 --workspace --test sandbox -- --ignored";
    let outcome = project.run(&format!("{outside} cargo interleavings test {options}"));
    if project.run("unshare -Urnm true").code != 0 {
        return drop(outcome.says("cannot use --sandbox").says("sysctl -w"));
    }
    let outcome = outcome.passes().says("ok. 2 passed");
    assert_eq!(outcome.reports()[0]["passed"], 50);
    assert!(!project.folder.join("suite/state.db").exists());
}

#[test]
#[ignore = "slow"]
fn stopped_polls_are_clean_under_valgrind() {
    let project = Project::fixtures();
    if project.run("valgrind --version").code != 0 {
        return eprintln!("valgrind is not installed, so it is not checked");
    }
    let runner = r#"--config 'target."cfg(unix)".runner = "valgrind --error-exitcode=1"'"#;
    let outcome = project.run(&format!("PROGRAMS=2 {TEST} --runs 20 {runner} --test generated"));
    outcome.passes().says("ERROR SUMMARY: 0 errors");
}
