//! Confirming, shrinking and explaining a failure, and the forms of its report.

/// `file:line` of the line of the calling file that ends in the comment `// <tag>`.
macro_rules! place {
    ($tag:literal) => {
        $crate::diagnosis::tagged_place(file!(), $tag)
    };
}

mod confirming;
mod errors;
#[cfg(feature = "files")]
mod files;
mod generated;
mod hangs;
mod parser;
mod programs;
mod races;
mod schedules;
mod shrinking;
mod table;
mod verdict;

use std::{backtrace::Backtrace, fs, path::Path};

use interleavings::{Failure, Harness, Outcome};
use proptest::test_runner::{Config, RngSeed};

use crate::support::only_failure;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn tagged_place(file: &str, tag: &str) -> String {
    let source = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    let comment = format!("// <{tag}>");
    let index = source.lines().position(|line| line.ends_with(&comment)).expect("a tagged line");
    format!("{file}:{}", index + 1)
}

/// Without it, an await that has no wrapper is known only by where its task was spawned.
fn has_debug_info() -> bool {
    cfg!(debug_assertions) && Backtrace::force_capture().to_string().contains("diagnosis/mod.rs:")
}

/// The diagnoses of the first `count` failing seeds, each made alone.
#[track_caller]
fn diagnoses<T: Outcome>(
    harness: Harness,
    count: usize,
    body: impl AsyncFn() -> T + Sync,
) -> Vec<Failure> {
    let search = harness.clone().diagnose(false).explore(&body).unwrap();
    assert!(search.failed() > 0, "{search}");
    let mut failures = Vec::new();
    for &seed in search.failing_seeds().iter().take(count) {
        let report = harness.clone().runs(1).seed(seed).explore(&body).unwrap();
        failures.push(only_failure(&report).clone());
    }
    failures
}

#[track_caller]
fn assert_race(failure: &Failure, first: &str, second: &str) {
    let race = failure.race().unwrap_or_else(|| panic!("no race in:\n{failure}")).to_string();
    let (earlier, later) = race.split_once(" before ").unwrap();
    let is_named = earlier.contains(&format!("{first} ")) && later.contains(&format!("{second} "));
    assert!(is_named, "expected {first} before {second} in:\n{failure}");
}
