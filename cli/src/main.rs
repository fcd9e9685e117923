//! `cargo interleavings`: runs a workspace's tokio tests, unchanged, in many orders.
//!
//! This program has two roles. As the *command*, it starts Cargo and sums up what the tests found.
//! As the *wrapper*, it stands between that Cargo and each call of rustc.

mod arguments;
mod build;
mod cargo_arguments;
mod command;
mod edits;
mod summary;
mod workspace;
mod wrapper;

use std::{
    env,
    process::{self, ExitStatus},
};

use anyhow::Result;

use arguments::Arguments;
use build::Build;

/// Cargo's own exit code for an error.
const FAILURE: i32 = 101;

fn main() {
    let code = match run() {
        Ok(status) => status.code().unwrap_or(FAILURE),
        Err(error) => {
            eprintln!("error: {error:#}");
            FAILURE
        }
    };
    process::exit(code)
}

fn run() -> Result<ExitStatus> {
    let mut words = env::args_os().skip(1).peekable();
    // Cargo repeats a subcommand's name, and gives a wrapper the compiler's path.
    let is_subcommand = words.next_if(|word| word == "interleavings").is_some();
    match Build::inherited() {
        Some(build) if !is_subcommand => wrapper::run(&build, words.collect()),
        _ => command::run(&Arguments::parse(words)?),
    }
}
