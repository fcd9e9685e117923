//! Explains a failure: confirms it, shrinks it, and names the race.
//!
//! All of it works by running the body again, within a budget that is counted in steps, so that a
//! busy machine gives the same answer.

mod confirm;
mod lab;
mod race;
mod shrink;

use crate::{
    executor::{Request, Runner},
    report::{Bug, Diagnosis},
    strategy::Plan,
};
use lab::{Lab, Specimen};

/// The first run that hit a bug.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub seed: u64,
    pub plan: Plan,
    pub order: u64,
    pub steps: u64,
}

/// Gives `bug` its diagnosis and its shortest schedule. `passing_seed` is that of a run that passed.
pub(crate) fn diagnose(
    runner: &mut dyn Runner,
    bug: &mut Bug,
    origin: &Origin,
    passing_seed: Option<u64>,
) {
    let mut lab = Lab::new(runner, origin.seed, bug.fault.key.clone());
    let (confirmed, divergence) = confirm::confirm(&mut lab, origin);
    let mut diagnosis = Diagnosis { divergence, ..Diagnosis::default() };
    let (mut failing, mut plan) = (confirmed, origin.plan.clone());
    if diagnosis.divergence.is_none() {
        failing = shrink::simplify_failure(&mut lab, failing);
        failing = explain(&mut lab, failing, passing_seed, &mut diagnosis);
        if let Some(choices) = failing.choices(origin.seed).filter(|choices| choices.is_printable())
        {
            plan = Plan::Replay(choices.clone());
            bug.choices = Some(choices);
        }
        diagnosis.stopped_early = lab.is_spent() || !failing.trace.is_whole();
    }
    if lab.is_same_bug(&failing) {
        find_awaits(&mut lab, &mut failing, plan, &mut diagnosis);
    }
    if let Some(fault) = failing.fault().filter(|_| lab.is_same_bug(&failing)) {
        diagnosis.message.clone_from(&fault.message);
        if fault.is_hang() {
            bug.fault.message.clone_from(&fault.message);
        }
    }
    diagnosis.failing = failing.trace;
    bug.diagnosis = Some(diagnosis);
}

/// Finds what decides the failure. Gives the failing run that shows it best.
fn explain(
    lab: &mut Lab<'_>,
    failing: Specimen,
    passing_seed: Option<u64>,
    diagnosis: &mut Diagnosis,
) -> Specimen {
    if !failing.trace.is_whole() {
        return failing;
    }
    for (need, passing) in shrink::needs(lab, &failing) {
        diagnosis.needs.push(need);
        diagnosis.passing = Some(passing.trace);
    }
    let Some(proof) = race::name(lab, &failing, passing_seed) else { return failing };
    (diagnosis.pair, diagnosis.passing) = (Some(proof.pair), Some(proof.passing.trace));
    proof.failing
}

/// Runs the failure, and the run that passes, once more with backtraces. A waker that takes those
/// could steer the code another way, so what they find is used only if it did not.
fn find_awaits(lab: &mut Lab<'_>, failing: &mut Specimen, plan: Plan, diagnosis: &mut Diagnosis) {
    let seed = lab.seed;
    let last_polls = failing.fault().map(|fault| fault.last_polls.clone());
    let is_hang = failing.fault().is_some_and(|fault| fault.is_hang());
    if is_hang || failing.trace.has_plain_awaits() {
        let probed = lab.run(Request { probe: last_polls, ..Request::recorded(seed, plan) });
        if lab.is_same_bug(&probed)
            && (probed.trace.has_steps_of(&failing.trace) || diagnosis.divergence.is_some())
        {
            *failing = probed;
        }
    }
    if let Some(passing) = diagnosis.passing.as_mut().filter(|passing| passing.has_plain_awaits()) {
        let plan = Plan::Edited(passing.departures.clone());
        let probed = lab.run(Request { probe: Some(Vec::new()), ..Request::recorded(seed, plan) });
        if probed.trace.has_steps_of(passing) {
            *passing = probed.trace;
        }
    }
    if let (Some(pair), Some(passing)) = (&mut diagnosis.pair, &diagnosis.passing) {
        for (step, trace) in [(&mut pair.first, &failing.trace), (&mut pair.second, passing)] {
            if let Some(index) = trace.position_of(step.moment) {
                step.place = trace.steps[index].place.clone();
            }
        }
    }
}
