//! Names a program's tests for the summary.

use anyhow::Result;
use interleavings_protocol::{Record, TestId, Verdict};

use crate::{
    program::{Kind, Program},
    summary::add_record,
};

/// Adds `test` to the summary, in place of any earlier record of it.
pub fn record(program: &Program, test: &str, verdict: Verdict) -> Result<()> {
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
