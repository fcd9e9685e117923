//! Finds two steps whose order decides the outcome, and proves it with runs.
//!
//! A failing order can be turned into a passing one by moving one step at a time, one place at a
//! time. Somewhere on the way, a single swap changes the outcome, and bisection finds it.

use std::collections::HashSet;

use super::{Lab, Specimen, shrink};
use crate::{
    report::{Action, Departure, LaneKey, Moment, Pair, Step, Trace},
    strategy::Plan,
};

/// How many of each kind of other order are tried, in the search for one that passes.
const TRIES: usize = 12;

pub(super) struct Proof {
    pub pair: Pair,
    pub failing: Specimen,
    /// `failing`, with the pair swapped.
    pub passing: Specimen,
}

pub(super) fn name(
    lab: &mut Lab<'_>,
    failing: &Specimen,
    passing_seed: Option<u64>,
) -> Option<Proof> {
    let others = failing.trace.departures.iter().filter(|one| !one.is_switch());
    let mut search = RaceSearch { lab, failing, answers: others.cloned().collect() };
    let lanes: HashSet<_> = failing.trace.steps.iter().map(|step| step.lane).collect();
    if failing.trace.last_choice.is_none() && lanes.len() < 2 {
        return None;
    }
    (search.by_undoing_a_switch())
        .or_else(|| search.by_delaying_a_lane())
        .or_else(|| search.by_other_seeds(passing_seed))
}

fn order_of(trace: &Trace) -> Vec<Moment> {
    trace.order().collect()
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
    let leads_up = |other: &&Moment| other.lane == step.lane && other.progress < step.progress;
    let rest = after.iter().filter(|other| !leads_up(other) && **other != step);
    before.iter().chain(after.iter().filter(leads_up)).chain([&step]).chain(rest).copied().collect()
}

/// Tokio's turn is known by the task that ran in it, where the hooks show that.
fn step_at(trace: &Trace, index: usize) -> Option<Step> {
    let step = trace.steps.get(index)?;
    let guest =
        trace.steps.get(index + 1).filter(|next| step.action == Action::Tokio && next.is_inline);
    Some(guest.unwrap_or(step).clone())
}

struct RaceSearch<'a, 'b> {
    lab: &'a mut Lab<'b>,
    failing: &'a Specimen,
    /// Every choice but the order is held as the failing run made it.
    answers: Vec<Departure>,
}

impl RaceSearch<'_, '_> {
    fn run(&mut self, order: Vec<Moment>) -> Option<Specimen> {
        self.lab.experiment(Plan::Guided { order, answers: self.answers.clone() })
    }

    fn by_undoing_a_switch(&mut self) -> Option<Proof> {
        let departures = &self.failing.trace.departures;
        let switches = (0..departures.len()).rev().filter(|&index| departures[index].is_switch());
        switches.take(TRIES).find_map(|index| {
            let other = self.lab.experiment(Plan::Edited(shrink::without(departures, index, 1)))?;
            self.between(&other)
        })
    }

    /// For a failure that the plain order has too. The lanes that ran last are tried first.
    fn by_delaying_a_lane(&mut self) -> Option<Proof> {
        let order = order_of(&self.failing.trace);
        let mut seen = HashSet::new();
        let lanes = order.iter().rev().map(|step| step.lane).filter(|&lane| seen.insert(lane));
        let lanes: Vec<LaneKey> = lanes.take(TRIES).collect();
        lanes.into_iter().find_map(|lane| {
            let (own, others): (Vec<_>, Vec<_>) = order.iter().partition(|step| step.lane == lane);
            [[&others[..], &own].concat(), [&own[..], &others].concat()].into_iter().find_map(
                |moved| {
                    let other = self.run(moved)?;
                    self.between(&other)
                },
            )
        })
    }

    fn by_other_seeds(&mut self, passing_seed: Option<u64>) -> Option<Proof> {
        passing_seed.into_iter().chain(0..TRIES as u64).find_map(|seed| {
            let seeded = self.lab.experiment_with_seed(seed, Plan::Seeded)?;
            let other = self.run(order_of(&seeded.trace)).filter(Specimen::passes)?;
            let simplest = shrink::simplify_pass(self.lab, other);
            self.between(&simplest)
        })
    }

    /// Looks between the failing run and `other`, if that passes.
    fn between(&mut self, other: &Specimen) -> Option<Proof> {
        if !other.passes() {
            return None;
        }
        let (failing, passing) = (order_of(&self.failing.trace), order_of(&other.trace));
        let shared = failing.iter().zip(&passing).take_while(|(one, other)| one == other).count();
        // The first `count` steps of the passing order, and then the rest in the failing order.
        let hybrid = |count: usize| -> Vec<Moment> {
            let head: HashSet<_> = passing[..count].iter().collect();
            passing[..count]
                .iter()
                .chain(failing.iter().filter(|step| !head.contains(step)))
                .copied()
                .collect()
        };
        let mut passes = |count| Some(self.run(hybrid(count))?.passes());
        let turn = match (shared < passing.len()).then(|| passes(shared + 1))?? {
            true => shared + 1,
            false => bisect(shared + 1, passing.len().max(shared + 2), |count| passes(count))?,
        };
        let last_failing = self.run(hybrid(turn - 1))?;
        let proof = self.by_moving(last_failing, *passing.get(turn - 1)?, turn - 1)?;
        Some(self.in_the_simplest_run(&proof).unwrap_or(proof))
    }

    /// `step` makes `failing` pass when it comes at `earliest`. Finds the step that it must precede.
    fn by_moving(&mut self, failing: Specimen, step: Moment, earliest: usize) -> Option<Proof> {
        let order = order_of(&failing.trace);
        let latest = failing.trace.position_of(step).unwrap_or(order.len());
        if !self.lab.is_same_bug(&failing) || latest <= earliest {
            return None;
        }
        let mut run_at = |index| self.run(brought_forward(&order, step, index));
        let too_late = bisect(earliest, latest, |index| Some(!run_at(index)?.passes()))?;
        let (passing, just_after) = (run_at(too_late - 1)?, run_at(too_late)?);

        // The runs need not have followed the orders, so the claim rests on what they did.
        let (passed, failed) = (&passing.trace.steps, &just_after.trace.steps);
        let fork = passed.iter().zip(failed).take_while(|(one, other)| one == other).count();
        let pair = Pair {
            first: step_at(&just_after.trace, fork)?,
            second: step_at(&passing.trace, fork)?,
        };
        let is_proved = passing.passes()
            && self.lab.is_same_bug(&just_after)
            && passed[fork].moment == step
            && pair.first.lane != pair.second.lane
            && failing.trace.position_of(pair.first.moment).is_some();
        is_proved.then_some(Proof { pair, failing, passing })
    }

    /// The same proof for the shrunk run, if swapping the pair there makes that pass as well.
    fn in_the_simplest_run(&mut self, proof: &Proof) -> Option<Proof> {
        let (trace, Pair { first, second }) = (&self.failing.trace, &proof.pair);
        let index = trace.position_of(first.moment)?;
        let is_in_order = trace.position_of(second.moment).is_none_or(|later| later > index);
        if proof.failing.trace == *trace || !is_in_order || trace.steps[index] != *first {
            return None;
        }
        let passing = self.run(brought_forward(&order_of(trace), second.moment, index))?;
        let moved = passing.trace.position_of(second.moment)?;
        let is_swapped = passing.trace.position_of(first.moment).is_none_or(|later| later > moved);
        (passing.passes() && is_swapped && passing.trace.steps[moved] == *second).then(|| Proof {
            pair: proof.pair.clone(),
            failing: self.failing.clone(),
            passing,
        })
    }
}
