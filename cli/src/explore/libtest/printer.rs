//! Prints the results of a binary's tests as libtest would.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::Result;
use interleavings_core::model::counted;

use super::arguments::Arguments;

/// The most marks on one line of terse output.
const LONGEST_ROW: usize = 87;

/// What the user sees of one test.
#[derive(Default)]
pub struct Shown {
    /// Whether the test is green.
    pub has_passed: bool,
    /// Whether it has `#[should_panic]`.
    pub should_panic: bool,
    /// What it printed in its ordinary run, or in its replay.
    pub printed: String,
    /// Why it is red.
    pub explanation: String,
}

/// The results so far.
pub struct Printer {
    is_terse: bool,
    has_colour: bool,
    prints_output: bool,
    lists_successes: bool,
    started: Instant,
    total: usize,
    /// How many marks the present line of terse output has.
    column: usize,
    /// The text to show for each test that has passed, by its name.
    successes: BTreeMap<String, String>,
    /// The text to show for each test that has failed, by its name.
    failures: BTreeMap<String, String>,
    ignored: usize,
    is_finished: bool,
}

#[derive(Clone, Copy)]
enum Colour {
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Printer {
    /// Announces `total` tests. A replay prints its output whatever the arguments say.
    pub fn start(arguments: &Arguments, total: usize, is_replay: bool) -> Result<Self> {
        let is_terse = arguments.is_terse()?;
        print(&format!("\nrunning {}\n", counted(total as u64, "test")))?;
        Ok(Self {
            is_terse,
            has_colour: arguments.has_colour(),
            prints_output: is_replay || arguments.prints_output(),
            lists_successes: arguments.lists_successes(),
            started: Instant::now(),
            total,
            column: 0,
            successes: BTreeMap::new(),
            failures: BTreeMap::new(),
            ignored: 0,
            is_finished: false,
        })
    }

    /// Whether any test has failed so far.
    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    /// Reports a test that is not run.
    pub fn add_ignored(&mut self, test: &str, reason: Option<&str>) -> io::Result<()> {
        self.ignored += 1;
        if self.is_terse {
            return self.mark("i", Colour::Yellow);
        }
        let result = reason.map_or("ignored".to_owned(), |reason| format!("ignored, {reason}"));
        print(&format!("test {test} ... {}\n", self.paint(&result, Colour::Yellow)))
    }

    /// Reports a test that has ended.
    pub fn add(&mut self, test: &str, shown: Shown) -> io::Result<()> {
        let Shown { has_passed, should_panic, mut printed, explanation } = shown;
        if !printed.is_empty() && !printed.ends_with('\n') {
            printed.push('\n');
        }
        if self.prints_output {
            print(&std::mem::take(&mut printed))?;
        }
        if self.is_terse && !has_passed {
            self.end_row()?;
        }
        let result = if has_passed {
            self.successes.insert(test.to_owned(), printed);
            self.paint("ok", Colour::Green)
        } else {
            self.failures.insert(test.to_owned(), format!("{printed}{explanation}\n"));
            self.paint("FAILED", Colour::Red)
        };
        let mode = if should_panic { " - should panic" } else { "" };
        match (self.is_terse, has_passed) {
            (true, true) => self.mark(".", Colour::Green),
            (true, false) => print(&format!("{test} --- {result}\n")),
            (false, _) => print(&format!("test {test}{mode} ... {result}\n")),
        }
    }

    /// Reports a test that has not ended after `time`.
    pub fn add_slow(&mut self, test: &str, time: Duration) -> io::Result<()> {
        self.end_row()?;
        print(&format!("test {test} has been running for over {} seconds\n", time.as_secs()))
    }

    /// Prints the failures so far, when the other tests will never end.
    pub fn break_off(&self) -> io::Result<()> {
        let is_owed = self.has_failures() && !self.is_finished;
        if is_owed { print(&section("failures", &self.failures)) } else { Ok(()) }
    }

    /// Prints the failures and the counts.
    pub fn finish(&mut self, filtered_out: usize) -> io::Result<()> {
        self.is_finished = true;
        if self.lists_successes {
            print(&section("successes", &self.successes))?;
        }
        let mut result = self.paint("ok", Colour::Green);
        if self.has_failures() {
            print(&section("failures", &self.failures))?;
            result = self.paint("FAILED", Colour::Red);
        }
        print(&format!(
            "\ntest result: {result}. {} passed; {} failed; {} ignored; 0 measured; \
             {filtered_out} filtered out; finished in {:.2}s\n\n",
            self.successes.len(),
            self.failures.len(),
            self.ignored,
            self.started.elapsed().as_secs_f64(),
        ))
    }

    fn mark(&mut self, mark: &str, colour: Colour) -> io::Result<()> {
        print(&self.paint(mark, colour))?;
        self.column += 1;
        if self.column == LONGEST_ROW { self.end_row() } else { Ok(()) }
    }

    fn end_row(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.column) == 0 {
            return Ok(());
        }
        let done = self.successes.len() + self.failures.len() + self.ignored;
        print(&format!(" {done}/{}\n", self.total))
    }

    fn paint(&self, text: &str, colour: Colour) -> String {
        if self.has_colour { format!("\x1b[{}m{text}\x1b[0m", colour as u8) } else { text.into() }
    }
}

fn section(heading: &str, tests: &BTreeMap<String, String>) -> String {
    let with_text = tests.iter().filter(|(_, text)| !text.is_empty());
    let texts = with_text.map(|(test, text)| format!("\n---- {test} stdout ----\n{text}"));
    let names = tests.keys().map(|test| format!("    {test}\n"));
    format!("\n{heading}:\n{}\n{heading}:\n{}", String::from_iter(texts), String::from_iter(names))
}

/// Unlike `print!`, this does not panic when the reader has gone.
fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
