//! The stages of one diagnosis, in order.

use super::{
    Experimenter, Origin, RecordedRun, awaits, confirm, leads, race, requests, shrink, swap::Proof,
};
use crate::{
    executor::RunRequest,
    model::{Choices, FailureKind, Set, Trace, without_backtrace},
    report::{Bug, Diagnosis, Pair},
    search::Plan,
};

/// The step limit of the experiments on a run that spins.
const SHORT_SPIN: u64 = 8_000;

struct Explanation {
    failing: RecordedRun,
    /// The plan that makes `failing` again.
    plan: Plan,
    /// The two steps that race, and the run in which they are swapped.
    race: Option<(Pair, RecordedRun)>,
    /// The run without the first of `needs`.
    without_need: Option<RecordedRun>,
    /// The indices of the departures that `failing` needs: without any one of them, it passes.
    needs: Vec<usize>,
}

/// Gives `bug` its diagnosis and its shortest schedule. `passed` is a run that passed.
pub(super) fn diagnose(
    experimenter: &mut Experimenter<'_>,
    bug: &mut Bug,
    origin: &Origin,
    passed: Option<&Origin>,
) {
    let (repeat, divergence) = confirm::confirm(experimenter, origin);
    let mut divergence = divergence.or_else(|| confirm::recheck_a_pass(experimenter, passed?));
    let passing_seed = passed.filter(|run| run.plan.is_seeded()).map(|run| run.seed);
    let mut found = Explanation::bare(repeat, origin.plan.clone());
    if divergence.is_none() {
        let explained =
            Explanation::of_a_long_spin(experimenter, &found.failing, origin, passing_seed)
                .unwrap_or_else(|| {
                    Explanation::find(experimenter, found.failing.clone(), origin, passing_seed)
                });
        divergence = explained.divergence(experimenter);
        if divergence.is_none() {
            found = explained;
        }
    }
    if let Plan::Replay(choices) = &found.plan {
        bug.choices = Some(choices.clone());
    }
    let mut diagnosis = found.into_diagnosis(experimenter, bug);
    diagnosis.divergence = divergence;
    diagnosis.leave_out_needless_pair();
    bug.diagnosis = Some(diagnosis);
}

impl Explanation {
    fn bare(failing: RecordedRun, plan: Plan) -> Self {
        Self { failing, plan, race: None, without_need: None, needs: Vec::new() }
    }

    /// The nearest run that passes.
    fn passing(&self) -> Option<&RecordedRun> {
        self.race.as_ref().map(|(_, swapped)| swapped).or(self.without_need.as_ref())
    }

    fn find(
        experimenter: &mut Experimenter<'_>,
        confirmed: RecordedRun,
        origin: &Origin,
        passing_seed: Option<u64>,
    ) -> Self {
        // A server makes each run slow, and its two statements say more than a short schedule does.
        let share = if requests::are_in(&confirmed) { 30 } else { 70 };
        let shrunk = experimenter.with_share(share, |experimenter| {
            shrink::simplify_failure(experimenter, confirmed.clone())
        });
        let mut found = Self::bare(shrunk, origin.plan.clone());
        if found.failing.trace.is_whole() {
            let proof = race::name(experimenter, &found.failing, passing_seed);
            if let Some(proof) = proof.filter(Proof::keeps_its_faults) {
                found.failing = proof.failing;
                found.race = Some((proof.pair, proof.passing));
            }
            for need in shrink::needs(experimenter, &found.failing) {
                found.without_need.get_or_insert(need.passing);
                found.needs.push(need.index);
            }
        } else {
            experimenter.stopped_early = true;
        }
        match found.failing.choices(origin.seed).filter(Choices::is_printable) {
            Some(choices) => Self { plan: Plan::Replay(choices), ..found },
            None => Self::bare(confirmed, found.plan),
        }
    }

    /// A spin would take the whole step limit in each experiment. So those have a lower one, and
    /// only the run that they arrive at is made in full.
    fn of_a_long_spin(
        experimenter: &mut Experimenter<'_>,
        confirmed: &RecordedRun,
        origin: &Origin,
        passing_seed: Option<u64>,
    ) -> Option<Self> {
        if confirmed.fault()?.key.kind != FailureKind::StepLimit || origin.steps <= SHORT_SPIN {
            return None;
        }
        let departures = &confirmed.trace.departures;
        let early = departures.partition_point(|one| (one.steps_before as u64) < SHORT_SPIN / 4);
        experimenter.max_steps = Some(SHORT_SPIN);
        let start = experimenter.experiment(confirmed.without(early, departures.len()));
        let start = start.filter(|start| experimenter.is_same_bug(start));
        let found = start.map(|start| Self::find(experimenter, start, origin, passing_seed));
        experimenter.max_steps = None;

        let found = found?;
        let in_full = experimenter.run(RunRequest::recorded(origin.seed, found.failing.plan()));
        let choices = in_full.choices(origin.seed).filter(Choices::is_printable)?;
        // The lower limit also makes a run turn fair sooner, which the proof must not rest on.
        let is_short = |run: &RecordedRun| run.result.steps < SHORT_SPIN / 4;
        let holds = experimenter.is_same_bug(&in_full) && found.passing().is_none_or(is_short);
        holds.then_some(Self { failing: in_full, plan: Plan::Replay(choices), ..found })
    }

    /// Four repeats can agree by chance, and then every experiment on the test is worthless. So
    /// the runs that the report rests on are repeated too.
    fn divergence(&self, experimenter: &mut Experimenter<'_>) -> Option<String> {
        if !self.failing.trace.is_whole() {
            return None;
        }
        confirm::recheck(experimenter, &self.failing, &self.plan).or_else(|| {
            let passing = self.passing().filter(|passing| passing.trace.is_whole())?;
            confirm::recheck(experimenter, passing, &passing.plan())
        })
    }

    fn into_diagnosis(self, experimenter: &mut Experimenter<'_>, bug: &mut Bug) -> Diagnosis {
        let Self { mut failing, plan, race, without_need, needs } = self;
        let (mut pair, swapped) = race.unzip();
        let mut other_message = None;
        if experimenter.is_same_bug(&failing) {
            failing = awaits::find(experimenter, failing, plan, pair.as_ref());
            bug.fault.output = failing.fault().map(|it| it.output.clone()).unwrap_or_default();
            match failing.fault() {
                Some(fault) if fault.is_hang() || failing.trace.has_history() => {
                    bug.fault.message.clone_from(&fault.message);
                }
                fault => other_message = fault.map(|fault| fault.message.clone()),
            }
        }
        pair.take_if(|pair| without_need.is_some() && is_inside_a_pool(pair, &failing.trace));
        let mut passing = swapped.filter(|_| pair.is_some()).or(without_need).map(|passing| {
            let plan = passing.plan();
            let mut trace = awaits::find(experimenter, passing, plan, pair.as_ref()).trace;
            trace.number_lanes_as(&failing.trace);
            trace.leave_out_tokios_rounds();
            trace
        });
        failing.trace.leave_out_tokios_rounds();
        leads::choose(&mut failing.trace, passing.as_mut(), pair.as_mut());
        let needs = needs.iter().filter_map(|&index| failing.trace.departures.get(index));
        let mut seen = Set::default();
        let needs = needs.filter(|need| seen.insert(need.effect())).cloned().collect();
        Diagnosis {
            divergence: None,
            failing: failing.trace,
            other_message: other_message.filter(|message| {
                without_backtrace(message) != without_backtrace(&bug.fault.message)
            }),
            passing,
            pair,
            needs,
            stopped_early: experimenter.stopped_early,
        }
    }
}

/// Whether the pair may only decide which connection a request gets. The requests then say more.
fn is_inside_a_pool(pair: &Pair, traced: &Trace) -> bool {
    let mut racing = traced.steps.iter().filter(|step| pair.contains(step));
    traced.steps.iter().any(|step| step.route.statement.is_some())
        && racing.all(|step| !step.focus().has_own_lines())
}
