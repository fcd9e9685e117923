//! Names a program's tests for the summary.

use anyhow::Result;
use interleavings_protocol::{Options, Record, TestId, Verdict};

use super::libtest::all_tests;
use crate::{
    program::{Kind, Program},
    signals::stop_if_interrupted,
    summary::{SkipsFound, add_record, add_skips_found},
};

/// Adds `test` to the summary, in place of any earlier record of it.
///
/// It never returns once the runner has been interrupted, since that may have caused the verdict.
pub fn record(program: &Program, test: &str, verdict: Verdict) -> Result<()> {
    stop_if_interrupted();
    // Nextest starts a harness of the user's own once for each of its tests.
    let arguments = if program.kind == Kind::OwnHarness { &program.arguments[..] } else { &[] };
    let id = TestId {
        package: program.package.clone(),
        target: program.target.clone(),
        test: test.to_owned(),
        instance: format!("{:?} {arguments:?}", program.path),
    };
    add_record(&program.options, &Record { id, verdict, notes: program.notes.clone() })
}

/// Tells the summary which entries of `skip` name a test of the program, whatever the filters are.
pub fn record_skips(program: &Program) -> Result<()> {
    let Program { options, package, selection, .. } = program;
    let mut entries = options.skip.get(package).cloned().unwrap_or_default();
    if entries.is_empty() {
        return Ok(());
    }
    let tests = if program.kind == Kind::Libtest { all_tests(program)? } else { Vec::new() };
    entries.retain(|entry| tests.iter().any(|test| Options::names(entry, test)));
    let (package, selection) = (package.clone(), selection.clone());
    add_skips_found(options, &SkipsFound { package, selection, entries })
}
