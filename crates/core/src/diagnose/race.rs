//! Finds two steps whose order decides the outcome, by looking for a nearby order that passes.

use super::{
    Experimenter, RecordedRun, requests, shrink,
    swap::{self, Proof, prove},
};
use crate::{
    model::{ChoiceKind, FailureKind, LaneKey, Set, StepKey},
    search::Plan,
};

/// How many of each kind of other order are tried, in the search for one that passes.
const TRIES: usize = 16;
/// How many pairs are tried on the shrunk run, before another run is shown in its place.
const MAX_PAIRS: usize = 3;

/// Looks for the racing pair. The proof is about `failing` itself, unless that run has more than
/// one reason to fail, or its race is between two requests.
pub(super) fn name(
    experimenter: &mut Experimenter<'_>,
    failing: &RecordedRun,
    passing_seed: Option<u64>,
) -> Option<Proof> {
    // A run that crashed or was killed has not recorded its last choice.
    let is_cut_short =
        matches!(failing.fault()?.key.kind, FailureKind::Crash | FailureKind::Timeout);
    if failing.trace.last_choice.is_none() && !is_cut_short {
        return None;
    }
    let of_requests = experimenter.with_share(70, |it| requests::race(it, failing));
    let mut search = RaceSearch { experimenter, failing, in_other_runs: Vec::new() };
    of_requests
        .or_else(|| search.by_closing_a_gap())
        .or_else(|| search.by_putting_a_call_off())
        .or_else(|| search.by_undoing_a_switch())
        .or_else(|| search.by_moving_a_lane())
        .or_else(|| search.by_other_seeds(passing_seed))
        .or_else(|| search.in_another_run())
}

struct RaceSearch<'a, 'b> {
    experimenter: &'a mut Experimenter<'b>,
    failing: &'a RecordedRun,
    /// Proofs whose pairs do not decide `failing`.
    in_other_runs: Vec<Proof>,
}

impl RaceSearch<'_, '_> {
    fn experiment(&mut self, plan: Plan) -> Option<RecordedRun> {
        (self.in_other_runs.len() < MAX_PAIRS).then(|| self.experimenter.experiment(plan))?
    }

    /// A poll that was cut in two races with what came between its halves. That pair is the one to
    /// edit, although others, such as which task began first, decide the outcome too.
    fn by_closing_a_gap(&mut self) -> Option<Proof> {
        let cuts = self.failing.trace.departures.iter().rev().filter(|one| {
            matches!(one.position.kind, ChoiceKind::Preempt | ChoiceKind::ForcedYield)
        });
        cuts.take(TRIES).find_map(|cut| {
            let order =
                swap::brought_forward(&self.failing.order(), cut.position.key, cut.steps_before);
            let other = self.experiment(self.failing.reordered(order))?;
            self.between(&other)
        })
    }

    /// The calls of an `Operations` pass when they do not overlap. Between that and the failing run lies
    /// the step that must not come inside another call.
    fn by_putting_a_call_off(&mut self) -> Option<Proof> {
        let (order, trace) = (self.failing.order(), &self.failing.trace);
        trace.calls().take(TRIES).find_map(|(_, call)| {
            let earlier = &order[..trace.position_of(call.key)?];
            let order = [earlier, &[StepKey::end_of(call.key.lane)]].concat();
            let other = self.experiment(self.failing.reordered(order))?;
            self.between(&other)
        })
    }

    fn by_undoing_a_switch(&mut self) -> Option<Proof> {
        let departures = &self.failing.trace.departures;
        let switches = (0..departures.len()).rev().filter(|&index| departures[index].is_switch());
        switches.take(TRIES).find_map(|index| {
            let other = self.experiment(self.failing.without(index, 1))?;
            self.between(&other)
        })
    }

    /// Tries moving whole lanes, for a failure that the plain order has too. The lanes that ran
    /// last are tried first.
    fn by_moving_a_lane(&mut self) -> Option<Proof> {
        let order = self.failing.order();
        let mut seen = Set::default();
        let lanes = order.iter().rev().map(|step| step.lane).filter(|&lane| seen.insert(lane));
        let lanes: Vec<LaneKey> = lanes.take(TRIES).collect();
        lanes.into_iter().find_map(|lane| {
            let (own, others): (Vec<_>, Vec<_>) = order.iter().partition(|step| step.lane == lane);
            let held_back = self.failing.reordered(vec![StepKey::end_of(lane)]);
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
            let seeded = self.experimenter.experiment_with_seed(seed, Plan::Seeded)?;
            let other = self
                .experiment(self.failing.reordered(seeded.order()))
                .filter(RecordedRun::passes)?;
            let simplest = shrink::simplify(self.experimenter, other, &|_, run| run.passes());
            self.between(&simplest)
        })
    }

    /// The simplest run that one of the pairs does decide.
    fn in_another_run(&mut self) -> Option<Proof> {
        let proofs = self.in_other_runs.drain(..);
        let proof = proofs.min_by_key(|proof| proof.failing.forced_choices())?;
        let simplest = self.experimenter.with_share(90, |experimenter| {
            shrink::simplify(experimenter, proof.failing.clone(), &|experimenter, run| {
                experimenter.is_same_bug(run) && prove(experimenter, run, &proof.pair).is_some()
            })
        });
        Some(prove(self.experimenter, &simplest, &proof.pair).unwrap_or(proof))
    }

    /// Looks between the failing run and `other`, if that passes.
    fn between(&mut self, other: &RecordedRun) -> Option<Proof> {
        if !other.passes() {
            return None;
        }
        let proof = swap::between(self.experimenter, self.failing, other)?;
        let in_this_run = prove(self.experimenter, self.failing, &proof.pair);
        self.in_other_runs.extend(in_this_run.is_none().then_some(proof));
        in_this_run
    }
}
