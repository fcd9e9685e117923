//! What a test tells the command, for its summary: a line of JSON, added to one file.

use std::{env, fs::File, io::Write};

use serde::Serialize;
use serde_json::json;

use crate::{
    executor::in_run,
    harness::{
        command_env::CommandOptions, replay::Program, settings::Settings, stderr::tell_user,
    },
    model::Site,
    report::Report,
};

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// The summary gives each remark once, with the tests that share it.
    Explored {
        runs: u64,
        orders: u64,
        is_finding_orders: bool,
        remarks: Vec<String>,
        /// A line for each `select!` branch or timeout that no run reached, and the same for
        /// those that one did, which answer for other tests too.
        untried: Vec<String>,
        tried: Vec<String>,
    },
    OneOrder {
        runs: u64,
        untried: Vec<String>,
        tried: Vec<String>,
    },
    /// The reason follows "not explored, because".
    NotExplored {
        reason: String,
    },
    Failed {
        headline: String,
        failures: Vec<Failure>,
        page: Option<String>,
    },
}

#[derive(Serialize)]
pub(super) struct Failure {
    gist: String,
    replay: Option<String>,
}

impl Verdict {
    pub fn of(report: &Report) -> Self {
        if report.failed() == 0 {
            return Self::of_pass(report);
        }
        let failures = report.failures().iter().map(|failure| Failure {
            gist: failure.in_one_line(),
            replay: report.replay_command(failure),
        });
        let (headline, page) = (report.headline(), report.summary.page.clone());
        Self::Failed { headline, failures: failures.collect(), page }
    }

    fn of_pass(report: &Report) -> Self {
        let [untried, tried] =
            [false, true].map(|is_taken| report.summary.exits.sentences(is_taken));
        match (report.runs(), report.distinct_orders()) {
            (0, _) => Self::NotExplored { reason: "no runs fell to this shard".to_owned() },
            (runs @ 2.., 1) => Self::OneOrder { runs, untried, tried },
            (runs, orders) => {
                let is_finding_orders = report.summary.is_finding_orders() == Some(true);
                let remarks = report.summary.warnings();
                Self::Explored { runs, orders, is_finding_orders, remarks, untried, tried }
            }
        }
    }

    pub fn failed(headline: impl Into<String>) -> Self {
        Self::Failed { headline: headline.into(), failures: Vec::new(), page: None }
    }
}

/// For a test that calls `Harness::tokio` itself. One that only asks for the report may well expect
/// failures in it.
pub(in crate::harness) fn record_harness(settings: &Settings, report: &Report, must_pass: bool) {
    let Settings { harness, caller, .. } = settings;
    if let Some(options) = CommandOptions::current().filter(|_| harness.is_hosted && !in_run()) {
        let verdict = if must_pass { Verdict::of(report) } else { Verdict::of_pass(report) };
        record(options, &caller.invocation.test, caller.site, &verdict);
    }
}

/// A later record for the same test and site replaces this one.
pub(super) fn record(options: &CommandOptions, test: &str, site: Site, verdict: &Verdict) {
    let record = json!({
        "package": options.package,
        "target": Program::current().name,
        "test": test,
        "instance": format!("{site} {:?}", env::args_os().next()),
        "verdict": verdict,
    });
    // One write, so that the lines of tests that end together do not mix.
    let file = File::options().append(true).open(&options.records);
    if let Err(error) = file.and_then(|mut file| file.write_all(format!("{record}\n").as_bytes())) {
        tell_user(&format!("warning: {test} is missing from the summary: {error}"));
    }
}
