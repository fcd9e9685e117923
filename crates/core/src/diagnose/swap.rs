//! Finds, between a failing run and a passing one, the one swap that changes the outcome.
//!
//! A failing order can be turned into a passing one by moving one step at a time, one place at a
//! time. Somewhere on the way, a single swap changes the outcome, and bisection finds it.

use super::{Experimenter, RecordedRun};
use crate::{
    model::{Action, Set, Step, StepKey, Trace},
    report::Pair,
};

/// How often the search goes on past a swap that only trades work between two lanes.
const MAX_TRADES: usize = 6;

pub(super) struct Proof {
    pub pair: Pair,
    pub failing: RecordedRun,
    /// The failing run with the pair swapped.
    pub passing: RecordedRun,
}

impl Proof {
    /// A swap that only dodges a fault on a connection, or turns it into a mere error, shows no race.
    pub fn keeps_its_faults(&self) -> bool {
        let faults = self.failing.network_faults();
        faults == 0 || self.passing.network_faults() == faults && !self.passing.result.is_discarded
    }
}

/// Finds the swap that decides the outcome. The proof's runs lie somewhere between the two given.
pub(super) fn between(
    experimenter: &mut Experimenter<'_>,
    failing: &RecordedRun,
    passing: &RecordedRun,
) -> Option<Proof> {
    let mut proof = first_swap(experimenter, failing, passing)?;
    for _ in 0..MAX_TRADES {
        let Some(traded) = with_work_traded(experimenter, &proof) else { break };
        let Some(later) = first_swap(experimenter, &traded, &proof.passing) else { break };
        proof = later;
    }
    Some(proof)
}

/// Swaps `pair` in `failing`, and gives the proof if the run then passes.
pub(super) fn prove(
    experimenter: &mut Experimenter<'_>,
    failing: &RecordedRun,
    pair: &Pair,
) -> Option<Proof> {
    let (index, first) = comes_first(&failing.trace, &pair.first, &pair.second)?;
    let swapped = brought_forward(&failing.order(), pair.second.key, index);
    let passing =
        experimenter.experiment(failing.reordered(swapped)).filter(RecordedRun::passes)?;
    let (_, second) = comes_first(&passing.trace, &pair.second, &pair.first)?;
    Some(Proof { pair: Pair { first, second }, failing: failing.clone(), passing })
}

fn first_swap(
    experimenter: &mut Experimenter<'_>,
    failing: &RecordedRun,
    passing: &RecordedRun,
) -> Option<Proof> {
    let (from, to) = (failing.order(), passing.order());
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    // A hybrid takes the first `count` steps of the passing order, and then the rest in the failing
    // order.
    let mut hybrid = |count: usize| {
        let head: Set<_> = to[..count].iter().collect();
        let tail = from.iter().filter(|step| !head.contains(step));
        experimenter
            .experiment(failing.reordered(to[..count].iter().chain(tail).copied().collect()))
    };
    // Doubling comes first, since the earliest change of outcome is the one nearest to the failing
    // run.
    let (mut fails_at, mut passes_at) = (shared, shared + 1);
    while passes_at < to.len() && !hybrid(passes_at)?.passes() {
        (fails_at, passes_at) = (passes_at, to.len().min(2 * passes_at - shared));
    }
    let decisive = bisect(fails_at, passes_at, |count| Some(hybrid(count)?.passes()))? - 1;
    let step = *to.get(decisive)?;
    let last_failing = hybrid(decisive)?;
    by_moving(experimenter, &last_failing, step, decisive)
}

/// `step` makes `failing` pass when it comes at `earliest`. Finds the step that it must precede.
fn by_moving(
    experimenter: &mut Experimenter<'_>,
    failing: &RecordedRun,
    step: StepKey,
    earliest: usize,
) -> Option<Proof> {
    let order = failing.order();
    let latest = failing.trace.position_of(step).unwrap_or(order.len());
    if !experimenter.is_same_bug(failing) || latest <= earliest {
        return None;
    }
    let mut run_at =
        |index| experimenter.experiment(failing.reordered(brought_forward(&order, step, index)));
    let too_late = bisect(earliest, latest, |index| Some(!run_at(index)?.passes()))?;
    let (passing, failing) = (run_at(too_late - 1)?, run_at(too_late)?);

    // The runs need not have followed the orders, so the claim rests on what they did.
    let (passed, failed) = (&passing.trace.steps, &failing.trace.steps);
    let fork = passed.iter().zip(failed).take_while(|(one, other)| one == other).count();
    let pair =
        Pair { first: step_at(&failing.trace, fork)?, second: step_at(&passing.trace, fork)? };
    let is_proved = passing.passes()
        && experimenter.is_same_bug(&failing)
        && passed[fork].key == step
        && pair.first.lane != pair.second.lane;
    is_proved.then_some(Proof { pair, failing, passing })
}

/// In a pool, whichever lane is free first takes the next job. Swapping two such steps moves jobs
/// to other lanes, and so reorders all that follows. If that is all that the pair does, this gives
/// the run in which it is swapped and the jobs keep their order, which fails as before.
fn with_work_traded(experimenter: &mut Experimenter<'_>, proof: &Proof) -> Option<RecordedRun> {
    let Proof { pair, failing, .. } = proof;
    let (one, other) = (pair.first.key, pair.second.key);
    let traded = |step: StepKey, from: StepKey, to: StepKey| {
        let after = step.progress.checked_sub(from.progress).filter(|_| step.lane == from.lane)?;
        Some(StepKey { lane: to.lane, progress: to.progress + after })
    };
    let order = failing.trace.order();
    let order =
        order.map(|step| traded(step, one, other).or(traded(step, other, one)).unwrap_or(step));
    let run = experimenter.experiment(failing.reordered(order.collect()))?;
    let (before, now) = (&failing.trace.steps, &run.trace.steps);
    let mut others = before.iter().zip(now).filter(|(step, _)| !pair.contains(step));
    let is_as_before = before.len() == now.len() && others.all(|(was, is)| was.is_like(is));
    (is_as_before && experimenter.is_same_bug(&run)).then_some(run)
}

/// The first of `low + 1..=high` that passes the test, given that `low` does not and `high` does.
pub(super) fn bisect(
    mut low: usize,
    mut high: usize,
    mut test: impl FnMut(usize) -> Option<bool>,
) -> Option<usize> {
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *(if test(middle)? { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}

/// `order` with `step`, and the steps of its lane that lead up to it, brought forward to `index`.
pub(super) fn brought_forward(order: &[StepKey], step: StepKey, index: usize) -> Vec<StepKey> {
    let (before, after) = order.split_at(index.min(order.len()));
    let last_taken = before.iter().rfind(|other| other.lane == step.lane);
    let moved = last_taken.map_or(0, |last| last.progress + 1)..=step.progress;
    let stays = |other: &&StepKey| other.lane != step.lane || !moved.contains(&other.progress);
    let lead_up = moved.clone().map(|progress| StepKey { progress, ..step });
    before.iter().copied().chain(lead_up).chain(after.iter().filter(stays).copied()).collect()
}

/// The step at `index`. A round of tokio's is known by the task that ran in it, where the hooks
/// show that.
fn step_at(trace: &Trace, index: usize) -> Option<Step> {
    let step = trace.steps.get(index)?;
    let task =
        trace.steps.get(index + 1).filter(|next| step.action == Action::Tokio && next.is_inline);
    Some(task.unwrap_or(step).clone())
}

/// Where `trace` takes `step`, and the step as it is there, if it has not taken `other` by then.
fn comes_first(trace: &Trace, step: &Step, other: &Step) -> Option<(usize, Step)> {
    let index = trace.position_of(step.key)?;
    let found = &trace.steps[index];
    let follows = |later: usize| later > index && trace.steps[later].is_like(other);
    let is_first = trace.position_of(other.key).is_none_or(follows);
    (is_first && found.is_like(step)).then(|| (index, found.clone()))
}
