//! The arguments of a test binary that bear on the runner. Libtest itself applies the filters.

use std::{
    env,
    ffi::OsString,
    io::{self, IsTerminal},
    num::NonZero,
    thread,
};

use anyhow::{Context, Result, bail};

/// The options whose value may be the next word.
const WITH_VALUE: [&str; 7] =
    ["--color", "--format", "--logfile", "--shuffle-seed", "--skip", "--test-threads", "-Z"];

/// A test binary's options, each with its value.
pub struct Arguments(Vec<Argument>);

struct Argument {
    name: String,
    value: Option<String>,
}

impl Arguments {
    /// Accepts anything, since libtest reports bad arguments when it lists the tests.
    pub fn parse(words: &[OsString]) -> Self {
        let mut words = words.iter().map(|word| word.to_string_lossy().into_owned());
        let mut options = Vec::new();
        while let Some(word) = words.next().filter(|word| word != "--") {
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
                None if WITH_VALUE.contains(&&*word) => (word, words.next()),
                None => (word, None),
            };
            options.push(Argument { name, value });
        }
        Self(options)
    }

    /// Whether the binary is asked for a list, for help or for benchmarks.
    pub fn runs_no_tests(&self) -> bool {
        self.has(&["--list", "--help", "-h"]) || self.has(&["--bench"]) && !self.has(&["--test"])
    }

    /// The option with which ignored tests were asked for.
    pub fn ignored_option(&self) -> Option<&'static str> {
        ["--ignored", "--include-ignored"].into_iter().find(|name| self.has(&[name]))
    }

    /// Whether each test's output is printed, and not kept for the list of failures.
    pub fn prints_output(&self) -> bool {
        self.has(&["--nocapture", "--no-capture"])
            || env::var_os("RUST_TEST_NOCAPTURE").is_some_and(|value| value != "0")
    }

    /// Whether the output of the tests that passed is listed at the end.
    pub fn lists_successes(&self) -> bool {
        self.has(&["--show-output"])
    }

    /// Whether no test is begun after one has failed.
    pub fn fails_fast(&self) -> bool {
        self.has(&["--fail-fast"])
    }

    /// Whether a test that passes gets one character, and not a line.
    pub fn is_terse(&self) -> Result<bool> {
        match self.value("--format") {
            None => Ok(self.has(&["-q", "--quiet"])),
            Some("pretty") => Ok(false),
            Some("terse") => Ok(true),
            Some(format) => bail!(
                "`cargo interleavings` cannot print `--format {format}`. Use `cargo interleavings \
                 nextest run`, or set INTLV_OUT for reports in JSON."
            ),
        }
    }

    /// Whether results are printed in colour.
    pub fn has_colour(&self) -> bool {
        match self.value("--color") {
            Some("always") => true,
            Some("never") => false,
            _ => !self.prints_output() && io::stdout().is_terminal(),
        }
    }

    /// How many tests are handled at once.
    pub fn threads(&self) -> Result<NonZero<usize>> {
        let variable = env::var("RUST_TEST_THREADS").ok();
        match self.value("--test-threads").or(variable.as_deref()) {
            Some(text) => text.parse().with_context(|| {
                format!("RUST_TEST_THREADS is `{text}`, and should be a positive integer")
            }),
            None => Ok(thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN)),
        }
    }

    fn has(&self, names: &[&str]) -> bool {
        self.0.iter().any(|option| names.contains(&&*option.name))
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|option| option.name == name)?.value.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&Vec::from_iter(line.split(' ').map(OsString::from)))
    }

    #[test]
    fn a_value_may_be_attached_or_be_the_next_word() {
        for line in ["bank --test-threads=3", "--test-threads 3 bank"] {
            assert_eq!(parse(line).threads().unwrap().get(), 3);
        }
    }

    #[test]
    fn a_value_or_a_filter_that_looks_like_an_option_is_not_one() {
        assert!(parse("bank --list").runs_no_tests());
        assert!(!parse("--skip --list").runs_no_tests());
        assert_eq!(parse("--exact -- --ignored").ignored_option(), None);
        assert_eq!(parse("--include-ignored").ignored_option(), Some("--include-ignored"));
    }

    #[test]
    fn a_format_overrides_quiet_and_one_for_machines_is_refused() {
        assert!(parse("-q").is_terse().unwrap());
        assert!(!parse("-q --format pretty").is_terse().unwrap());
        assert!(parse("--format=json").is_terse().unwrap_err().to_string().contains("INTLV_OUT"));
    }
}
