//! Tells a bug that a broken connection brings out from an error that only comes to light.
//!
//! A test that expects success must fail when its connection breaks, unless the code claims to
//! recover. A *control run* shows which: the same connections are reset, with nothing delivered of
//! the requests that had no answer.

use interleavings_core::{
    executor::RunRequest,
    model::FailureKind::{Error, Panic},
    process::Code,
    search::Plan,
};

use super::judge::Outcome;

/// The control run that `first` needs before its failure counts, if it needs one.
pub fn control_for(first: &Outcome, request: &RunRequest) -> Option<RunRequest> {
    let breaks = &first.account.breaks;
    let may_be_the_error = match breaks.first_panic {
        Some(code) => code == Code::Tests,
        None => matches!(first.fault()?.key.kind, Panic | Error),
    };
    (may_be_the_error && first.fault().is_some() && !breaks.cuts.is_empty()).then_some(())?;
    let plan = first.choices(request.seed).map_or_else(|| request.plan(), Plan::Replay);
    let cuts = breaks.cuts.clone();
    Some(RunRequest {
        recorded: Some(plan),
        aim: None,
        traced_polls: None,
        cuts,
        ..request.clone()
    })
}

/// What stands of `first`, given its `control` run.
pub fn judged_by(mut first: Outcome, control: &Outcome) -> Outcome {
    let has_had_its_resets = control.account.breaks.cuts.len() == first.account.breaks.cuts.len();
    if has_had_its_resets && control.result.has_passed() && !control.result.is_discarded {
        first.add_note(RECOVERS.to_owned());
    } else {
        (first.result.fault, first.result.is_discarded) = (None, true);
    }
    first
}

const RECOVERS: &str = "the test passes if the same connection is reset with nothing of the last \
    request delivered, so the code means to recover, and this is not just the error coming to light";
