//! The one test or program that is being examined, and how to start it.

use std::{path::PathBuf, process::Command};

use interleavings_core::{
    model::Place,
    process::{Role, Serving, Start},
    report::Invocation,
};
use tempfile::TempDir;

use super::libtest::{Listing, Transcript};
use crate::program::Program;

/// One of libtest's tests, or a program's `main`.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The executable that it is in.
    pub program: &'a Program,
    /// The test, unless the subject is the whole program.
    pub test: Option<Test<'a>>,
}

/// One of libtest's tests.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    /// Its path in its crate.
    pub name: &'a str,
    /// The tests of its binary.
    pub listing: &'a Listing<'a>,
    /// The option with which the user asked for ignored tests, which a replay needs too.
    pub ignored_option: Option<&'static str>,
}

impl Subject<'_> {
    /// Its name in reports and in the summary.
    pub fn name(&self) -> &str {
        self.test.map_or("main", |test| test.name)
    }

    /// What the engine is to do in a process of its.
    pub fn role(&self, sandbox: Option<PathBuf>, serving: Option<Serving>) -> Role {
        let start = if self.test.is_some() { Start::Test } else { Start::Main };
        let allowed_hosts = self.program.options.allowed_hosts.clone();
        Role { start, sandbox, allowed_hosts, serving, precedes_search: false }
    }

    /// The command that runs it and nothing else.
    pub fn command(&self) -> Command {
        let mut command = self.program.command();
        match self.test {
            Some(Test { name, .. }) => command.args([
                "--exact",
                name,
                "--include-ignored",
                "--nocapture",
                "--test-threads=1",
            ]),
            None => command.args(&self.program.arguments),
        };
        command
    }

    /// The line that reports give for its own thread.
    pub fn place(&self) -> Place {
        let own = self.test.and_then(|test| test.listing.place(test.name));
        own.unwrap_or_else(|| Place { file: self.program.root.clone().into(), line: 1 })
    }

    /// Takes libtest's lines out of what one of its processes has printed.
    pub fn transcript(&self, output: String) -> Transcript {
        match self.test {
            Some(test) => Transcript::parse(&output, test.name),
            None => Transcript { printed: output, ..Transcript::default() },
        }
    }

    /// How the user can start it again.
    pub fn invocation(&self) -> Invocation {
        let Program { options, selection, arguments, .. } = self.program;
        let arguments: Vec<String> = match self.test {
            Some(Test { name, ignored_option, .. }) => {
                ["--exact", name].into_iter().chain(ignored_option).map(Into::into).collect()
            }
            None => arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        };
        let mut command = [&options.replay[..], selection].concat();
        command.extend((!arguments.is_empty()).then(|| "--".to_owned()));
        command.extend(arguments);
        Invocation { test: self.name().to_owned(), command, is_unsure: false, obeys_env: true }
    }

    /// Where in `folder` the engine is to stage a sandbox, if the user has asked for one.
    pub fn sandbox(&self, folder: &TempDir) -> Option<PathBuf> {
        self.program.options.sandbox.then(|| folder.path().join("sandbox"))
    }
}

/// A new folder for the files of one process, which is removed when it is dropped.
pub fn new_folder() -> std::io::Result<TempDir> {
    tempfile::Builder::new().prefix("interleavings-").tempdir()
}
