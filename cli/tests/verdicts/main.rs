//! Makes a test of each test in `tests/fixtures`, which checks what the command says of it.

mod expectation;
mod fixture;
mod page;
#[expect(dead_code, reason = "the tests in `command/` use the rest")]
#[path = "../command/support.rs"]
mod support;

use std::{process::ExitCode, sync::Arc};

use libtest_mimic::{Arguments, Trial};

use fixture::Fixture;

fn main() -> ExitCode {
    let mut trials = Vec::new();
    // The fixtures expect the stand-ins for the C library.
    let fixtures = if cfg!(target_os = "linux") { Fixture::all() } else { Vec::new() };
    for fixture in fixtures.into_iter().map(Arc::new) {
        for test in fixture.tests() {
            let (name, is_slow) = (format!("{}::{test}", fixture.target), fixture.is_slow());
            let fixture = Arc::clone(&fixture);
            let trial = Trial::test(name, move || {
                expectation::check(&fixture, &test);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(is_slow));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
