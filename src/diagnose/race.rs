//! Finds two steps whose order decides the outcome, and proves it with runs.
//!
//! A failing order can be turned into a passing one by moving one step at a time, one place at a
//! time. Somewhere on the way, a single swap changes the outcome, and bisection finds it.

use super::{Lab, Specimen, shrink};
use crate::{
    report::{Action, LaneKey, Moment, Pair, Set, Step, Trace},
    strategy::Plan,
};

/// How many of each kind of other order are tried, in the search for one that passes.
const TRIES: usize = 16;
/// How many pairs are tried on the shrunk run, before another run is shown in its place.
const MAX_PAIRS: usize = 3;

pub(super) struct Proof {
    pub pair: Pair,
    pub failing: Specimen,
    /// `failing`, with the pair swapped.
    pub passing: Specimen,
}

/// The proof is about `failing` itself, unless that has more than one reason to fail.
pub(super) fn name(
    lab: &mut Lab<'_>,
    failing: &Specimen,
    passing_seed: Option<u64>,
) -> Option<Proof> {
    failing.trace.last_choice?;
    let mut search = RaceSearch { lab, failing, in_other_runs: Vec::new() };
    (search.by_undoing_a_switch())
        .or_else(|| search.by_moving_a_lane())
        .or_else(|| search.by_other_seeds(passing_seed))
        .or_else(|| search.in_another_run())
}

/// The first of `low + 1..=high` that passes the test, given that `low` does not and `high` does.
fn bisect(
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
fn brought_forward(order: &[Moment], step: Moment, index: usize) -> Vec<Moment> {
    let (before, after) = order.split_at(index.min(order.len()));
    let last_taken = before.iter().rfind(|other| other.lane == step.lane);
    let moved = last_taken.map_or(0, |last| last.progress + 1)..=step.progress;
    let stays = |other: &&Moment| other.lane != step.lane || !moved.contains(&other.progress);
    let lead_up = moved.clone().map(|progress| Moment { progress, ..step });
    before.iter().copied().chain(lead_up).chain(after.iter().filter(stays).copied()).collect()
}

/// Tokio's turn is known by the task that ran in it, where the hooks show that.
fn step_at(trace: &Trace, index: usize) -> Option<Step> {
    let step = trace.steps.get(index)?;
    let guest =
        trace.steps.get(index + 1).filter(|next| step.action == Action::Tokio && next.is_inline);
    Some(guest.unwrap_or(step).clone())
}

/// Swaps `pair` in `failing`, and gives the proof if the run then passes.
fn prove(lab: &mut Lab<'_>, failing: &Specimen, pair: &Pair) -> Option<Proof> {
    let (index, first) = comes_first(&failing.trace, &pair.first, &pair.second)?;
    let swapped = brought_forward(&failing.order(), pair.second.moment, index);
    let passing = lab.experiment(failing.reordered(swapped)).filter(Specimen::passes)?;
    let (_, second) = comes_first(&passing.trace, &pair.second, &pair.first)?;
    Some(Proof { pair: Pair { first, second }, failing: failing.clone(), passing })
}

/// Where `trace` takes `step`, and the step as it is there, if it has not taken `other` by then.
fn comes_first(trace: &Trace, step: &Step, other: &Step) -> Option<(usize, Step)> {
    let index = trace.position_of(step.moment)?;
    let found = &trace.steps[index];
    let is_first = trace.position_of(other.moment).is_none_or(|later| later > index);
    (is_first && (found.action, &found.place) == (step.action, &step.place))
        .then(|| (index, found.clone()))
}

struct RaceSearch<'a, 'b> {
    lab: &'a mut Lab<'b>,
    failing: &'a Specimen,
    /// Proofs whose pairs do not decide `failing`.
    in_other_runs: Vec<Proof>,
}

impl RaceSearch<'_, '_> {
    fn run(&mut self, order: Vec<Moment>) -> Option<Specimen> {
        self.experiment(self.failing.reordered(order))
    }

    fn experiment(&mut self, plan: Plan) -> Option<Specimen> {
        (self.in_other_runs.len() < MAX_PAIRS).then(|| self.lab.experiment(plan))?
    }

    fn by_undoing_a_switch(&mut self) -> Option<Proof> {
        let departures = &self.failing.trace.departures;
        let switches = (0..departures.len()).rev().filter(|&index| departures[index].is_switch());
        switches.take(TRIES).find_map(|index| {
            let other = self.experiment(self.failing.without(index, 1))?;
            self.between(&other)
        })
    }

    /// For a failure that the plain order has too. The lanes that ran last are tried first.
    fn by_moving_a_lane(&mut self) -> Option<Proof> {
        let order = self.failing.order();
        let mut seen = Set::default();
        let lanes = order.iter().rev().map(|step| step.lane).filter(|&lane| seen.insert(lane));
        let lanes: Vec<LaneKey> = lanes.take(TRIES).collect();
        lanes.into_iter().find_map(|lane| {
            let (own, others): (Vec<_>, Vec<_>) = order.iter().partition(|step| step.lane == lane);
            let held_back = self.failing.reordered(vec![Moment::end_of(lane)]);
            let ahead = self.failing.reordered([own, others].concat());
            [held_back, ahead].into_iter().find_map(|plan| {
                let other = self.experiment(plan)?;
                self.between(&other)
            })
        })
    }

    fn by_other_seeds(&mut self, passing_seed: Option<u64>) -> Option<Proof> {
        if !self.in_other_runs.is_empty() {
            return None;
        }
        passing_seed.into_iter().chain(0..TRIES as u64).find_map(|seed| {
            let seeded = self.lab.experiment_with_seed(seed, Plan::Seeded)?;
            let other = self.run(seeded.order()).filter(Specimen::passes)?;
            let simplest = shrink::simplify(self.lab, other, &|_, run| run.passes());
            self.between(&simplest)
        })
    }

    /// The simplest run that one of the pairs does decide.
    fn in_another_run(&mut self) -> Option<Proof> {
        let proofs = self.in_other_runs.drain(..);
        let proof = proofs.min_by_key(|proof| proof.failing.forced_choices())?;
        let simplest = self.lab.with_share(90, |lab| {
            shrink::simplify(lab, proof.failing.clone(), &|lab, run| {
                lab.is_same_bug(run) && prove(lab, run, &proof.pair).is_some()
            })
        });
        Some(prove(self.lab, &simplest, &proof.pair).unwrap_or(proof))
    }

    /// Looks between the failing run and `other`, if that passes.
    fn between(&mut self, other: &Specimen) -> Option<Proof> {
        if !other.passes() {
            return None;
        }
        let (failing, passing) = (self.failing.order(), other.order());
        let shared = failing.iter().zip(&passing).take_while(|(one, other)| one == other).count();
        // The first `count` steps of the passing order, and then the rest in the failing order.
        let hybrid = |count: usize| -> Vec<Moment> {
            let head: Set<_> = passing[..count].iter().collect();
            let tail = failing.iter().filter(|step| !head.contains(step));
            passing[..count].iter().chain(tail).copied().collect()
        };
        // Doubling comes first, since the earliest turn is the one nearest to the failing run.
        let (mut fails_at, mut passes_at) = (shared, shared + 1);
        while passes_at < passing.len() && !self.run(hybrid(passes_at))?.passes() {
            (fails_at, passes_at) = (passes_at, passing.len().min(2 * passes_at - shared));
        }
        let turn = bisect(fails_at, passes_at, |count| Some(self.run(hybrid(count))?.passes()))?;
        let step = *passing.get(turn - 1)?;
        let last_failing = self.run(hybrid(turn - 1))?;
        let proof = self.by_moving_a_step(&last_failing, step, turn - 1)?;
        let in_this_run = prove(self.lab, self.failing, &proof.pair);
        self.in_other_runs.extend(in_this_run.is_none().then_some(proof));
        in_this_run
    }

    /// `step` makes `failing` pass when it comes at `earliest`. Finds the step that it must precede.
    fn by_moving_a_step(
        &mut self,
        failing: &Specimen,
        step: Moment,
        earliest: usize,
    ) -> Option<Proof> {
        let order = failing.order();
        let latest = failing.trace.position_of(step).unwrap_or(order.len());
        if !self.lab.is_same_bug(failing) || latest <= earliest {
            return None;
        }
        let mut run_at = |index| self.run(brought_forward(&order, step, index));
        let too_late = bisect(earliest, latest, |index| Some(!run_at(index)?.passes()))?;
        let (passing, failing) = (run_at(too_late - 1)?, run_at(too_late)?);

        // The runs need not have followed the orders, so the claim rests on what they did.
        let (passed, failed) = (&passing.trace.steps, &failing.trace.steps);
        let fork = passed.iter().zip(failed).take_while(|(one, other)| one == other).count();
        let pair =
            Pair { first: step_at(&failing.trace, fork)?, second: step_at(&passing.trace, fork)? };
        let is_proved = passing.passes()
            && self.lab.is_same_bug(&failing)
            && passed[fork].moment == step
            && pair.first.lane != pair.second.lane;
        is_proved.then_some(Proof { pair, failing, passing })
    }
}
