//! What the name of a fixture's module promises of the tests in it.

use serde_json::Value;

use crate::{
    fixture::{Fixture, RUNS},
    page::{self, Row},
    support::{Outcome, Project},
};

/// Panics unless the command makes of `test` what its module says.
pub fn check(fixture: &Fixture, test: &str) {
    let finding = Finding::of(fixture.outcome(), test);
    match test.split("::").next().unwrap() {
        "explored" => finding.stands_under("Explored").passed_every_run(),
        "one_order" => finding.stands_under("One order only").passed_every_run(),
        "no_overlap" => finding.stands_under("One order only").was_not_searched(),
        "not_explored" => finding.stands_under("Not explored").was_not_searched(),
        "race" => finding.stands_under("Failed").passed_some_runs().replays(),
        "deadlock" => finding.stands_under("Failed").deadlocked().replays(),
        "hang" => finding.stands_under("Failed").passed_some_runs().hung().replays(),
        "listed" => {
            finding.stands_under("Listed").reports_no_failure();
            let outcome = fixture.explore(&format!("--strict -- --exact {test}"));
            Finding::of(&outcome, test).stands_under("Failed").passed_some_runs().replays();
        }
        "broken" => finding.stands_under("Failed").names_no_race(),
        "race_with_latency" => {
            finding.stands_under("Explored").passed_every_run();
            let outcome = fixture.explore(&format!("--latency 1s -- --exact {test}"));
            Finding::of(&outcome, test).stands_under("Failed").passed_some_runs().replays();
        }
        "race_with_faults" => {
            assert!(
                finding.rows.iter().all(|row| row.heading != "Failed"),
                "{}",
                finding.printed()
            );
            let outcome = fixture.explore(&format!("--faults -- --exact {test}"));
            Finding::of(&outcome, test).stands_under("Failed").passed_some_runs().replays();
        }
        "explored_with_faults" => {
            let outcome = fixture.explore(&format!("--faults -- --exact {test}"));
            Finding::of(&outcome, test).stands_under("Explored").passed_every_run();
        }
        other => panic!("a fixture's module cannot be named `{other}`"),
    }
}

/// All that one call of the command says of one test. An attribute may have made several cases of it.
struct Finding<'a> {
    outcome: &'a Outcome,
    test: &'a str,
    rows: Vec<Row>,
    reports: Vec<Value>,
}

impl<'a> Finding<'a> {
    fn of(outcome: &'a Outcome, test: &'a str) -> Self {
        let is_ours = |name: &str| format!("{name}::").starts_with(&format!("{test}::"));
        let (mut rows, mut reports) = (page::rows(outcome), outcome.reports());
        rows.retain(|row| is_ours(&row.name));
        reports.retain(|report| is_ours(report["test"].as_str().unwrap()));
        assert!(!rows.is_empty(), "the summary does not have {test}:\n{}", outcome.text);
        Self { outcome, test, rows, reports }
    }

    /// The summary's page has it under `heading`, and the line for Cargo's user agrees.
    fn stands_under(self, heading: &str) -> Self {
        for row in &self.rows {
            assert_eq!(row.heading, heading, "{row:#?}\n{}", self.printed());
            let (start, is_red) = (format!("test {} ", row.name), heading == "Failed");
            let is_result = |line: &&str| line.starts_with(&start) && line.contains(" ... ");
            let line = self.outcome.text.lines().find(is_result);
            assert_eq!(line.map(|line| line.ends_with("FAILED")), Some(is_red), "{line:?}");
            assert!(!is_red || self.outcome.code == 101, "the exit code is {}", self.outcome.code);
        }
        self
    }

    fn passed_every_run(self) {
        assert_eq!(self.reports.len(), self.rows.len(), "{:#?}", self.rows);
        for report in &self.reports {
            assert!(report["runs"] == RUNS && report["passed"] == RUNS, "{report:#}");
        }
    }

    fn was_not_searched(self) {
        assert!(self.reports.is_empty(), "{:#?}", self.rows);
    }

    fn passed_some_runs(self) -> Self {
        let report = self.report();
        assert!(report["runs"] == RUNS && report["passed"] != 0, "{:#?}", self.rows);
        self
    }

    fn deadlocked(self) -> Self {
        assert_eq!(self.report()["failures"][0]["kind"], "deadlock", "{}", self.printed());
        self
    }

    fn hung(self) -> Self {
        let kind = &self.report()["failures"][0]["kind"];
        assert!(kind == "step_limit" || kind == "timeout", "{}", self.printed());
        self
    }

    fn reports_no_failure(self) {
        let report = self.report();
        assert!(report["failed"] == 0 && report["listed_runs"] != 0, "{report:#}");
        assert!(report["listed"][0]["replay"].is_string(), "{report:#}");
    }

    fn names_no_race(self) {
        assert!(self.rows.iter().all(|row| !row.details.contains("race: ")), "{:#?}", self.rows);
    }

    fn replays(self) {
        let failure = &self.report()["failures"][0];
        assert_eq!(failure["reproducible"], true, "{}", self.printed());
        let replays = self.outcome.replays();
        let replay = replays.iter().find(|replay| replay.command == failure["replay"]);
        replay.expect("the summary has its replay").fails_the_same_way(Project::fixtures());
    }

    fn report(&self) -> &Value {
        self.reports.first().unwrap_or_else(|| panic!("it has no report:\n{}", self.printed()))
    }

    /// Its part of the output, which it has only if it failed.
    fn printed(&self) -> &str {
        let part = self.outcome.text.split("\n---- ").find(|part| part.starts_with(self.test));
        part.and_then(|part| part.split("\nfailures:\n").next()).unwrap_or_default()
    }
}
