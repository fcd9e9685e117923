//! Finds two steps whose order decides the outcome, by looking for a nearby order that passes.

use super::{
    Lab, Specimen, shrink,
    swap::{self, Proof, prove},
};
use crate::{
    report::{FailureKind, LaneKey, Moment, Set},
    strategy::Plan,
};

/// How many of each kind of other order are tried, in the search for one that passes.
const TRIES: usize = 16;
/// How many pairs are tried on the shrunk run, before another run is shown in its place.
const MAX_PAIRS: usize = 3;

/// The proof is about `failing` itself, unless that has more than one reason to fail.
pub(super) fn name(
    lab: &mut Lab<'_>,
    failing: &Specimen,
    passing_seed: Option<u64>,
) -> Option<Proof> {
    // A run that crashed did not live to tell of its last choice.
    if failing.trace.last_choice.is_none() && failing.fault()?.key.kind != FailureKind::Crash {
        return None;
    }
    let mut search = RaceSearch { lab, failing, in_other_runs: Vec::new() };
    (search.by_undoing_a_switch())
        .or_else(|| search.by_moving_a_lane())
        .or_else(|| search.by_other_seeds(passing_seed))
        .or_else(|| search.in_another_run())
}

struct RaceSearch<'a, 'b> {
    lab: &'a mut Lab<'b>,
    failing: &'a Specimen,
    /// Proofs whose pairs do not decide `failing`.
    in_other_runs: Vec<Proof>,
}

impl RaceSearch<'_, '_> {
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
            let other =
                self.experiment(self.failing.reordered(seeded.order())).filter(Specimen::passes)?;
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
        let proof = swap::between(self.lab, self.failing, other)?;
        let in_this_run = prove(self.lab, self.failing, &proof.pair);
        self.in_other_runs.extend(in_this_run.is_none().then_some(proof));
        in_this_run
    }
}
