//! What every scenario must show: its bug on the buggy release, and no failure on the fixed one.

use std::{env, process};

use interleavings::{Failure, FailureKind, Harness, Report};

const BUGGY_RUNS: u64 = 1_000;
const FIXED_RUNS: u64 = 10_000;

/// Whether this process is to expect the bug, which `run` says in the first argument.
pub fn is_buggy() -> bool {
    match env::args().nth(1).as_deref() {
        Some("buggy") => true,
        Some("fixed") => false,
        _ => panic!("start a scenario with real-bugs/run, which picks the release"),
    }
}

/// How a run fails when it meets the bug.
#[derive(Debug)]
pub enum Symptom {
    Deadlock,
    /// With this text in its message.
    Panic(&'static str),
    Timeout,
}

impl Symptom {
    fn matches(&self, failure: &Failure) -> bool {
        match self {
            Self::Deadlock => failure.kind() == FailureKind::Deadlock,
            Self::Panic(text) => {
                failure.kind() == FailureKind::Panic && failure.message().contains(text)
            }
            Self::Timeout => failure.kind() == FailureKind::Timeout,
        }
    }

    fn is_all_of(&self, report: &Report) -> bool {
        report.failed() > 0 && report.failures().iter().all(|failure| self.matches(failure))
    }
}

/// A known bug, and the harness that should find it.
pub struct Bug {
    harness: Harness,
    symptom: Symptom,
    runs: u64,
    min_hits: u64,
}

impl Bug {
    pub fn new(harness: Harness, symptom: Symptom) -> Self {
        Self { harness: harness.ignore_env(), symptom, runs: BUGGY_RUNS, min_hits: 1 }
    }

    /// Makes fewer runs on the buggy release, for a bug whose failures take real time.
    pub fn runs(self, runs: u64) -> Self {
        Self { runs, ..self }
    }

    /// Asks for more than one failing run on the buggy release.
    pub fn min_hits(self, min_hits: u64) -> Self {
        Self { min_hits, ..self }
    }

    /// Prints how many runs failed. If that is not as expected, says why and exits with an error.
    #[track_caller]
    pub fn check(&self, body: impl AsyncFn() + Sync) {
        let runs = if is_buggy() { self.runs } else { FIXED_RUNS };
        let report = explore(self.harness.clone().runs(runs), &body);
        println!("{} of {}", report.failed(), report.runs());

        let verdict = if is_buggy() {
            self.is_found(&report).and(self.replays(&report, &body))
        } else {
            require(report.failed() == 0, "the fixed release fails".to_owned())
        };
        if verdict.is_err() || env::args().any(|argument| argument == "--reports") {
            eprintln!("\n{report}\n");
        }
        if let Err(why) = verdict {
            eprintln!("error: {why}");
            process::exit(1);
        }
    }

    fn is_found(&self, report: &Report) -> Result<(), String> {
        let Self { min_hits, symptom, .. } = self;
        require(report.failed() >= *min_hits, format!("at least {min_hits} runs should fail"))?;
        require(symptom.is_all_of(report), format!("every failure should be a {symptom:?}"))
    }

    fn replays(&self, report: &Report, body: &(impl AsyncFn() + Sync)) -> Result<(), String> {
        let once = || self.harness.clone().runs(1).diagnose(false);
        let fails_again = |harness| self.symptom.is_all_of(&explore(harness, body));
        for &seed in report.failing_seeds() {
            require(fails_again(once().seed(seed)), format!("seed {seed} does not replay"))?;
        }
        for schedule in report.failures().iter().filter_map(Failure::schedule) {
            let replay = once().replay(schedule.clone());
            require(fails_again(replay), format!("schedule {schedule} does not replay"))?;
        }
        Ok(())
    }
}

#[track_caller]
fn explore(harness: Harness, body: &(impl AsyncFn() + Sync)) -> Report {
    harness.explore(body).expect("the harness's settings should be valid")
}

fn require(holds: bool, otherwise: String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise) }
}
