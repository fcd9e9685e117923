//! Finds two requests to a server whose order decides the outcome.
//!
//! Many other pairs of steps decide it too, such as two in a pool, since they decide which request
//! is first. Those say nothing of what to mend.

use super::{
    Experimenter, RecordedRun, awaits,
    swap::{Proof, bisect, prove},
};
use crate::{
    model::{Action, Set, Step, StepKey},
    report::Pair,
};

/// How many of a run's last requests are held back, one at a time.
const MOST_HELD: usize = 48;

pub(super) fn race(experimenter: &mut Experimenter<'_>, failing: &RecordedRun) -> Option<Proof> {
    are_in(failing).then_some(())?;
    // Only a traced run has the statements, and a pool's pings may be half of them.
    let traced = awaits::find(experimenter, failing.clone(), failing.plan(), None).trace;
    let may_have_effect =
        |step: &Step| step.route.statement.as_ref().is_none_or(|sent| sent.has_effect);
    let last_first = requests_of(&traced.steps).rev().filter(|(_, step)| may_have_effect(step));
    last_first.take(MOST_HELD).find_map(|(index, _)| by_holding(experimenter, failing, index))
}

pub(super) fn are_in(run: &RecordedRun) -> bool {
    requests_of(&run.trace.steps).next().is_some()
}

fn requests_of(steps: &[Step]) -> impl DoubleEndedIterator<Item = (usize, &Step)> {
    steps.iter().enumerate().filter(|(_, step)| step.action == Action::Send)
}

/// If the run passes while its request at `index` is held back, finds the one that must overtake it.
fn by_holding(
    experimenter: &mut Experimenter<'_>,
    failing: &RecordedRun,
    index: usize,
) -> Option<Proof> {
    let (order, request) = (failing.order(), &failing.trace.steps[index]);
    let held_back = [&order[..index], &[StepKey::end_of(request.key.lane)]].concat();
    let held = experimenter.experiment(failing.reordered(held_back)).filter(RecordedRun::passes)?;
    let (held_order, sent_at) = (held.order(), held.trace.position_of(request.key)?);
    let overtakers = requests_of(&held.trace.steps[..sent_at]).filter(|&(at, _)| at >= index);
    let overtakers = Vec::from_iter(overtakers);

    // Makes the run in which so many of them come first.
    let mut after = |count: usize| {
        let head = &held_order[..overtakers[count].0];
        let taken = Set::from_iter(head);
        let rest = order[index..].iter().filter(|step| !taken.contains(step));
        experimenter.experiment(failing.reordered(head.iter().chain(rest).copied().collect()))
    };
    (!overtakers.is_empty()).then_some(())?;
    let decisive = bisect(0, overtakers.len(), |count| Some(after(count)?.passes()))? - 1;
    let last_failing = after(decisive)?;
    experimenter.is_same_bug(&last_failing).then_some(())?;
    let pair = Pair { first: request.clone(), second: overtakers[decisive].1.clone() };
    prove(experimenter, &last_failing, &pair)
}
