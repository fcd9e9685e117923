//! Measures how soon the command finds races between threads, and what a run costs.

mod command;
mod cost;
#[cfg(feature = "shuttle")]
mod search;

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    match env::args().nth(1).as_deref() {
        Some("cost") => cost::compare(),
        #[cfg(feature = "shuttle")]
        Some("search") => search::compare(),
        _ => {
            eprintln!("usage: cargo run [--release] --features shuttle -- search|cost");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
