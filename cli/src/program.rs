//! One executable that Cargo has asked to run, and all that is known about it.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf, process::Command};

use anyhow::{Context, Result};
use interleavings_protocol::Options;

/// A test binary, a binary or an example.
pub struct Program {
    /// The executable.
    pub path: PathBuf,
    /// The arguments that Cargo or nextest gave it.
    pub arguments: Vec<OsString>,
    /// The user's own target runner and its arguments. It is empty if there is none.
    pub runner: Vec<OsString>,
    /// How it can be explored.
    pub kind: Kind,
    /// The name of its package.
    pub package: String,
    /// The name of its crate.
    pub target: String,
    /// The arguments with which Cargo selects it, such as `--test bank` or `--lib`.
    pub selection: Vec<String>,
    /// Its root source file, as rustc was given it.
    pub root: String,
    /// What its build lacks, in whole sentences for the user.
    pub notes: Vec<String>,
    /// What the user asked of the command.
    pub options: Options,
    /// The variables that the command changed for Cargo, with the values that they had before.
    pub restored_variables: BTreeMap<String, Option<OsString>>,
}

/// How a program can be explored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Libtest lists its tests, and runs them one by one.
    Libtest,
    /// It has `harness = false`, or it has no engine, so it can only be run as usual.
    OwnHarness,
    /// It was started by `cargo interleavings run`, so its `main` is the one test.
    Main,
}

impl Program {
    /// Starts it as plain Cargo would, but with no arguments yet.
    pub fn command(&self) -> Command {
        let mut command = match self.runner.split_first() {
            Some((runner, arguments)) => {
                let mut command = Command::new(runner);
                command.args(arguments).arg(&self.path);
                command
            }
            None => Command::new(&self.path),
        };
        restore_variables(&mut command, &self.restored_variables);
        command
    }
}

/// Gives each variable its old value, and removes those that had none.
pub fn restore_variables(command: &mut Command, variables: &BTreeMap<String, Option<OsString>>) {
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// The options of the command that this process was started under.
pub fn inherited_options() -> Result<Options> {
    let json = env::var(Options::VARIABLE).context("the command's options are missing")?;
    Ok(serde_json::from_str(&json)?)
}
