//! What each test tells the command: a line of JSON, added to one file.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId {
    pub package: String,
    /// The name of the test's crate.
    pub target: String,
    pub test: String,
    /// Tells apart the harnesses of one test, and a library from a binary of the same name.
    #[serde(default)]
    instance: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Explored {
        runs: u64,
        orders: u64,
        /// New orders were still turning up when the runs ended.
        is_finding_orders: bool,
        remarks: Vec<String>,
        untried: Vec<String>,
        tried: Vec<String>,
    },
    OneOrder {
        runs: u64,
        untried: Vec<String>,
        tried: Vec<String>,
    },
    NotExplored {
        reason: String,
    },
    Failed {
        headline: String,
        failures: Vec<Failure>,
        page: Option<PathBuf>,
    },
}

#[derive(Deserialize)]
pub struct Failure {
    pub gist: String,
    pub replay: Option<String>,
}

#[derive(Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub id: TestId,
    pub verdict: Verdict,
}

pub struct Summary {
    /// One for each test, in the order of their names.
    pub(super) records: Vec<Record>,
    /// Lines that were cut short, as by a full disk.
    pub(super) unreadable: usize,
}

impl Summary {
    pub fn read(file: &Path) -> Result<Self> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {file:?}"))?;
        Ok(Self::parse(&String::from_utf8_lossy(&bytes)))
    }

    /// A test's last record stands. It writes one when it starts, in case it never ends.
    pub(super) fn parse(lines: &str) -> Self {
        let (mut records, mut unreadable) = (BTreeMap::new(), 0);
        for line in lines.lines() {
            match serde_json::from_str::<Record>(line) {
                Ok(record) => drop(records.insert(record.id.clone(), record)),
                Err(_) => unreadable += 1,
            }
        }
        Self { records: records.into_values().collect(), unreadable }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.unreadable == 0
    }

    /// The test's name, after as much of its package and target as tells it from the others.
    pub(super) fn name(&self, id: &TestId) -> String {
        let (first, last) = (&self.records[0].id, &self.records[self.records.len() - 1].id);
        if first.package != last.package && id.package.replace('-', "_") != id.target {
            format!("{}/{} {}", id.package, id.target, id.test)
        } else if first.package != last.package || first.target != last.target {
            format!("{} {}", id.target, id.test)
        } else {
            id.test.clone()
        }
    }

    pub(super) fn headline(&self) -> String {
        if self.records.is_empty() {
            return "no tokio test ran, so nothing was explored".to_owned();
        }
        let (mut explored, mut all_runs, mut one_order, mut not_explored, mut failed) =
            (0, 0, 0, 0, 0);
        for record in &self.records {
            match record.verdict {
                Verdict::Explored { runs, .. } => {
                    explored += 1;
                    all_runs += runs;
                }
                Verdict::OneOrder { .. } => one_order += 1,
                Verdict::NotExplored { .. } => not_explored += 1,
                Verdict::Failed { .. } => failed += 1,
            }
        }
        let runs = if explored > 0 { format!(" in {all_runs} runs") } else { String::new() };
        format!(
            "{explored} explored{runs}, {one_order} with one order only, \
             {not_explored} not explored, {failed} failed"
        )
    }
}
