//! What a harness and `cargo interleavings` tell each other. Without the command, this does nothing.

use interleavings_core::report::Report;
use interleavings_protocol::{
    Verdict,
    hooks::{Overrides, Usage},
};

use super::builder::Harness;
use crate::{
    isolate::Isolation,
    wrap::reach::{in_run, library},
};

/// Applies `--latency` and `--sandbox`. The command's other options come as the usual variables.
pub(super) fn apply_options(harness: &mut Harness) {
    let overrides = library().and_then(|library| library.overrides());
    let Some(Overrides { latency, sandbox, .. }) = overrides else { return };
    if harness.has_tokio {
        harness.latency = latency.unwrap_or(harness.latency);
    }
    if sandbox && harness.isolation == Isolation::Process {
        harness.isolation = Isolation::Sandbox;
    }
}

/// Tells the command that this test makes its own runs, and so is not to be repeated.
pub(super) fn announce_harness() {
    if let Some(library) = library() {
        library.saw(Usage::Harness);
    }
}

/// Gives the command's summary what `judge` makes of an outermost harness's report.
#[cfg_attr(not(any(feature = "process", feature = "tokio")), expect(unused_variables))]
pub(super) fn send_verdict(report: &Report, judge: fn(&Report) -> Verdict) {
    if let Some(library) = library().filter(|_| !in_run()) {
        #[cfg(any(feature = "process", feature = "tokio"))]
        library.send_verdict(&serde_json::to_string(&judge(report)).expect("it is plain data"));
    }
}
