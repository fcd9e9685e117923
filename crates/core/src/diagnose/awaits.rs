//! Gives steps and choices their chains of calls, by repeating a run with backtraces.
//!
//! A waker that takes backtraces could steer the code another way, so what they find is used only
//! if it did not.

use super::{Experimenter, RecordedRun};
use crate::{
    executor::RunRequest,
    model::{FailureKind, Fault, Map, Trace},
    report::Pair,
    search::Plan,
};

/// Backtraces are slow, so they are taken only this many steps from a race, a choice or an end
/// of the run.
const REACH: usize = 100;
const MAX_CHOICES: usize = 6;

/// Repeats `run` by `plan`, to add the lines of its awaits to its steps and to a hang's message.
pub(super) fn find(
    experimenter: &mut Experimenter<'_>,
    run: RecordedRun,
    plan: Plan,
    pair: Option<&Pair>,
) -> RecordedRun {
    let is_hang = run.fault().is_some_and(Fault::is_hang);
    let is_trivial = !is_hang && run.trace.steps.len() < 2 && run.trace.departures.is_empty();
    // A run that is killed loses its backtraces.
    if is_trivial || run.fault().is_some_and(|fault| fault.key.kind == FailureKind::Timeout) {
        return run;
    }
    let mut polls = polls_to_watch(&run.trace, pair);
    polls.extend(run.fault().iter().flat_map(|fault| &fault.last_polls));
    let traced = experimenter.run(RunRequest {
        traced_polls: Some(polls),
        ..RunRequest::recorded(experimenter.seed, plan)
    });
    match (traced.ends_like(&run), traced.trace.has_steps_of(&run.trace)) {
        (true, true) => traced,
        // The same tasks are stuck, so where they wait is still worth knowing.
        (true, false) if is_hang => RecordedRun { result: traced.result, ..run },
        _ => run,
    }
}

/// The polls in which the awaits began that a report could show.
fn polls_to_watch(trace: &Trace, pair: Option<&Pair>) -> Vec<u64> {
    let racing = pair.into_iter().flat_map(Pair::steps);
    let racing = racing.filter_map(|step| trace.position_of(step.key));
    let chosen = trace.departures.iter().rev().filter(|one| !one.is_switch());
    let chosen = chosen.take(MAX_CHOICES).map(|one| one.steps_before);
    let anchors: Vec<_> = racing.chain(chosen).chain([0, trace.steps.len()]).collect();
    let (mut polls, mut poll) = (Vec::new(), 0);
    let mut last_in_lane = Map::default();
    for (index, step) in trace.steps.iter().enumerate() {
        poll += u64::from(!step.is_inline);
        let previous = last_in_lane.insert(step.lane, poll);
        if anchors.iter().any(|anchor| anchor.abs_diff(index) <= REACH) {
            // The task's last poll may have been in another of its lanes, so all nearby polls
            // count.
            polls.push(poll);
            polls.extend(previous);
        }
    }
    polls
}
