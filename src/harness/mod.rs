//! Settings and the environment, and the loop over runs.

mod builder;
mod caller;
mod campaign;
mod env;
mod error;
#[cfg(feature = "files")]
mod files;
mod jobs;
mod monitor;
mod outcome;
#[cfg(all(feature = "process", target_os = "linux"))]
mod process;
#[cfg(feature = "progress")]
mod progress;
mod settings;
mod tally;
mod worker;

pub use builder::{Harness, test};
pub use error::Error;
pub use outcome::Outcome;
pub use worker::Isolation;

use crate::{
    executor::{Body, in_run},
    model::{Coverage, Site},
    report::{Findings, Report},
};
use caller::Caller;
use settings::Settings;

/// Not generic, so that it is compiled once and not for each test.
fn explore(harness: &Harness, body: &dyn Body, site: Site) -> Result<Report, Error> {
    let findings = search(harness, body, site)?;
    if findings.summary.coverage == Coverage::Misfit && findings.summary.failed == 0 {
        return Err(Error::ScheduleDoesNotFit);
    }
    Ok(Report::new(findings))
}

fn search(harness: &Harness, body: &dyn Body, site: Site) -> Result<Findings, Error> {
    let obeys_env = !harness.ignores_env && harness.replay.is_none() && !in_run();
    let caller = Caller::identify(site, obeys_env);
    let variables = if obeys_env { env::Variables::read()? } else { env::Variables::default() };
    let settings = Settings::resolve(harness, variables, caller)?;
    let findings = match settings.isolation {
        #[cfg(all(feature = "process", target_os = "linux"))]
        Isolation::Process => process::run(&settings, body)?,
        _ => campaign::run(&settings, body)?,
    };
    if findings.summary.failed > 0 {
        settings.caller.note_failure();
    }
    #[cfg(feature = "files")]
    let findings = files::write(&settings, findings);
    Ok(findings)
}

/// Writes a line to standard error, past the test runner's capture.
fn tell_user(line: &str) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("interleavings: {line}\n").as_bytes());
}
