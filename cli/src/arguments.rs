//! The command line.

use std::{ffi::OsString, time::Duration};

use anyhow::{Result, anyhow};
use clap::{Args, Parser, error::ErrorKind};
use interleavings_core::campaign::variables::{jobs, positive, time};

use crate::{
    cargo_arguments::{CargoArguments, Subcommand},
    mistakes,
};

const RUN_LIMIT: Duration = Duration::from_secs(10);

/// Finds races by running the threads and tasks of your tests, unchanged, in many orders.
#[derive(Parser)]
#[command(name = "cargo-interleavings", bin_name = "cargo interleavings", version)]
enum Verb {
    /// Explores the tests, through `cargo test`
    #[command(
        visible_alias = "t",
        override_usage = "cargo interleavings test [OPTIONS] [ARGUMENTS OF CARGO TEST]..."
    )]
    Test(Options),
    /// Explores the tests, through cargo-nextest
    #[command(subcommand)]
    Nextest(NextestVerb),
    /// Explores a binary or an example, through `cargo run`
    #[command(
        visible_alias = "r",
        override_usage = "cargo interleavings run [OPTIONS] [ARGUMENTS OF CARGO RUN]... [-- ARGS]"
    )]
    Run(Options),
}

#[derive(clap::Subcommand)]
enum NextestVerb {
    /// Explores the tests, through `cargo nextest run`
    #[command(
        visible_alias = "r",
        override_usage = "cargo interleavings nextest run [OPTIONS] [ARGUMENTS OF NEXTEST]..."
    )]
    Run(Options),
}

// These are the command's own options. Clap would show a doc comment here as help.
#[derive(Args, Debug, Default, PartialEq)]
#[command(after_help = "By default each test gets 1,000 runs or 3 seconds, whichever ends first.")]
pub struct Options {
    /// How many runs each test gets. Without --time, it gets exactly that many
    #[arg(long, value_name = "N", value_parser = positive, allow_hyphen_values = true)]
    pub runs: Option<u64>,
    /// How long each test is explored, such as `5s` or `2m`
    #[arg(long, value_parser = time, allow_hyphen_values = true)]
    pub time: Option<Duration>,
    /// How many runs of one test are made at once. For Cargo's build jobs, use -j
    #[arg(long, value_name = "N", value_parser = jobs, allow_hyphen_values = true)]
    pub jobs: Option<usize>,
    /// Lets any thread or task be held up for this much virtual time, such as `1s`
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    pub latency: Option<Duration>,
    /// Switches threads and tasks only where they wait, and not at atomic operations and locks
    #[arg(long)]
    pub no_preempt: bool,
    /// Gives each run a network of its own, and discards the files that it writes
    #[arg(long)]
    pub sandbox: bool,
    /// Fails a test that only relies on its runtime's order
    #[arg(long)]
    pub strict: bool,
}

/// The whole command line.
pub struct Arguments {
    /// What is for the command itself.
    pub options: Options,
    /// What goes on to Cargo.
    pub cargo: CargoArguments,
}

impl Arguments {
    /// Exits with clap's message on `--help`, or if one of our own options is bad.
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let words = words.map(|word| {
            word.into_string().map_err(|word| anyhow!("the argument {word:?} is not valid Unicode"))
        });
        let words = words.collect::<Result<_>>()?;
        Ok(Self::from_words(words).unwrap_or_else(|error| error.exit()))
    }

    fn from_words(words: Vec<String>) -> Result<Self, clap::Error> {
        let verbs = if words.first().is_some_and(|verb| verb == "nextest") { 2 } else { 1 };
        let mut words = words.into_iter();
        let mut ours = vec!["cargo-interleavings".to_owned()];
        ours.extend(words.by_ref().take(verbs));
        let mut theirs = Vec::new();
        while let Some(word) = words.next() {
            let (name, has_value) = word.split_once('=').map_or((&*word, false), |x| (x.0, true));
            // Cargo has a `--jobs` too, so only that one has to come first.
            let takes_value = matches!(name, "--runs" | "--time" | "--latency")
                || name == "--jobs" && theirs.is_empty();
            if takes_value
                || matches!(name, "--no-preempt" | "--sandbox" | "--strict" | "--help" | "-h")
            {
                ours.push(word);
                ours.extend(words.by_ref().take(usize::from(takes_value && !has_value)));
            } else if word == "--" {
                theirs.push(word);
                theirs.extend(words.by_ref());
            } else {
                theirs.push(word);
            }
        }
        let (subcommand, options) = match Verb::try_parse_from(ours)? {
            Verb::Test(options) => (Subcommand::Test, options),
            Verb::Run(options) => (Subcommand::Run, options),
            Verb::Nextest(NextestVerb::Run(options)) => (Subcommand::Nextest, options),
        };
        if options.sandbox && !cfg!(target_os = "linux") {
            return Err(clap::Error::raw(ErrorKind::InvalidValue, "--sandbox needs Linux\n"));
        }
        let cargo = CargoArguments::new(subcommand, theirs);
        match mistakes::among_cargos(&cargo) {
            Some(mistake) => Err(clap::Error::raw(ErrorKind::UnknownArgument, mistake + "\n")),
            None => Ok(Self { options, cargo }),
        }
    }
}

impl Options {
    /// The real time that one run may take.
    pub fn run_limit(&self) -> Duration {
        self.time.unwrap_or_default().max(RUN_LIMIT)
    }

    /// The options that change what a seed means.
    pub fn for_replay(&self) -> Vec<String> {
        let latency = self.latency.map(humantime::format_duration);
        let latency = latency.map(|time| format!("--latency={time}").replace(' ', ""));
        let switches = [("--no-preempt", self.no_preempt), ("--sandbox", self.sandbox)];
        let switches = switches.into_iter().filter(|&(_, is_on)| is_on);
        latency.into_iter().chain(switches.map(|(name, _)| name.to_owned())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, clap::Error> {
        Arguments::from_words(line.split(' ').map(str::to_owned).collect())
    }

    #[test]
    fn our_options_are_taken_up_to_the_separator() {
        let parsed = parse("test --jobs 2 name --runs=1_000 --jobs 3 -- --sandbox").unwrap();
        let expected = Options { runs: Some(1_000), jobs: Some(2), ..Options::default() };
        assert_eq!(parsed.options, expected);
        assert_eq!(parsed.cargo.passed_on(), ["name", "--jobs", "3"]);
        assert_eq!(parsed.cargo.for_programs, ["--", "--sandbox"]);
    }

    #[test]
    fn replay_options_parse_to_the_same_values() {
        let options = parse("nextest run --latency 1500ms --no-preempt --sandbox").unwrap().options;
        let again = parse(&format!("test {}", options.for_replay().join(" "))).unwrap().options;
        assert_eq!(again, options);
    }

    #[test]
    fn strictness_and_limits_are_no_part_of_a_replay() {
        let Arguments { options, cargo } = parse("test name --strict --time 90s --runs 5").unwrap();
        assert!(options.strict && options.for_replay().is_empty());
        assert_eq!(cargo.passed_on(), ["name"]);
    }

    #[test]
    fn bad_values_are_refused_with_the_reason() {
        for (line, reason) in [
            ("test --runs 0", "at least 1"),
            ("test --runs -5", "whole number"),
            ("test --runs", "value is required"),
            ("test --jobs 2000", "at most 1024"),
            ("test --time 5", "such as `90s`"),
            ("test --time 0s", "more than no time"),
            ("test --latency 5M", "minutes are `m`"),
            ("nextest list", "unrecognized subcommand"),
        ] {
            let error = parse(line).err().expect(line).to_string();
            assert!(error.contains(reason), "{line}: {error}");
        }
    }
}
