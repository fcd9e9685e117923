//! Asks a test binary which tests it has.

use std::{
    collections::{HashMap, HashSet},
    process::{Command, Stdio},
    sync::OnceLock,
};

use anyhow::{Context, Result, ensure};
use interleavings_core::model::Place;
use serde::Deserialize;

use super::arguments::Arguments;
use crate::program::Program;

/// The tests of one binary.
pub struct Listing<'a> {
    program: &'a Program,
    /// The tests that the user's arguments select, in libtest's order.
    pub tests: Vec<ListedTest>,
    details: OnceLock<HashMap<String, Details>>,
}

/// A test that the user's arguments select.
pub struct ListedTest {
    /// Its path in its crate.
    pub name: String,
    /// Whether it is to be reported as ignored, and not run.
    pub is_ignored: bool,
}

/// A line of libtest's listing in JSON.
#[derive(Deserialize)]
struct Details {
    name: String,
    ignore_message: String,
    source_path: String,
    start_line: u32,
}

impl<'a> Listing<'a> {
    /// Fails if libtest refuses the arguments, once it has printed why.
    pub fn ask(program: &'a Program, arguments: &Arguments) -> Result<Self> {
        let selected = names(program.command().arg("--list").args(&program.arguments))?;
        let mut ignored = HashSet::new();
        if !selected.is_empty() && arguments.ignored_option().is_none() {
            ignored.extend(names(program.command().args(["--list", "--ignored"]))?);
        }
        let test = |name| ListedTest { is_ignored: ignored.contains(&name), name };
        let tests = selected.into_iter().map(test).collect();
        Ok(Self { program, tests, details: OnceLock::new() })
    }

    /// How many of the binary's tests the arguments leave out.
    pub fn filtered_out(&self) -> usize {
        if self.program.arguments.is_empty() {
            return 0;
        }
        self.details().len().saturating_sub(self.tests.len())
    }

    /// The line of the test's function, if libtest gives it.
    pub fn place(&self, test: &str) -> Option<Place> {
        let details = self.details().get(test).filter(|it| !it.source_path.is_empty())?;
        Some(Place { file: details.source_path.clone().into(), line: details.start_line })
    }

    /// The text in the test's `#[ignore = "..."]`.
    pub fn reason_to_ignore(&self, test: &str) -> Option<&str> {
        Some(&*self.details().get(test)?.ignore_message).filter(|reason| !reason.is_empty())
    }

    /// This listing is unstable, so nothing that decides a test's result may depend on it.
    fn details(&self) -> &HashMap<String, Details> {
        self.details.get_or_init(|| {
            let mut command = self.program.command();
            command.args(["--list", "--format=json", "-Zunstable-options"]);
            let listing = command.env("RUSTC_BOOTSTRAP", "1").output().map(|it| it.stdout);
            String::from_utf8_lossy(&listing.unwrap_or_default())
                .lines()
                .filter_map(|line| serde_json::from_str::<Details>(line).ok())
                .map(|details| (details.name.clone(), details))
                .collect()
        })
    }
}

/// The names of all the binary's tests, including those that are ignored or filtered out.
pub fn all_tests(program: &Program) -> Result<Vec<String>> {
    names(program.command().arg("--list"))
}

fn names(command: &mut Command) -> Result<Vec<String>> {
    let listing = command.stderr(Stdio::inherit()).output();
    let listing = listing.with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(listing.status.success(), "the tests could not be listed ({})", listing.status);
    let text = String::from_utf8_lossy(&listing.stdout);
    let entries = text.lines().filter_map(|line| line.rsplit_once(": "));
    let tests = entries.filter(|(_, kind)| matches!(*kind, "test" | "benchmark"));
    Ok(tests.map(|(name, _)| name.to_owned()).collect())
}
