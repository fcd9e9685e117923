//! Takes a pause out of a run: a forced yield, or any other choice that parts one step in two.

use std::cmp::Reverse;

use super::RecordedRun;
use crate::{
    model::{Departure, Map, Role, StepKey},
    search::Plan,
};

/// The ways to make `run` without its departure at `index`. The two steps that it parted become
/// one, which may run where either did.
pub(super) fn plans_without(run: &RecordedRun, index: usize) -> Vec<Plan> {
    let pause = &run.trace.departures[index];
    let after = pause.position.key;
    let before = StepKey { progress: after.progress.saturating_sub(1), ..after };
    let order_without = |gone: StepKey| {
        let steps = run.trace.order().filter(|&step| step != gone);
        steps.map(|step| renumbered(step, gone)).collect::<Vec<_>>()
    };
    let mut orders = vec![order_without(before), order_without(after)];
    orders.dedup();

    let mut answers = run.answers();
    answers.retain(|other| other != pause);
    // A pause of the same kind in the second step must now come after the work of the first. A
    // stop is counted through all of its lane's steps already.
    let is_next = |other: &Departure| {
        !pause.is_stop()
            && (other.position.kind, other.position.context)
                == (pause.position.kind, pause.position.context)
            && other.position.key == StepKey { progress: after.progress + 1, ..after }
    };
    let adjusted = |adjust: &dyn Fn(&mut Departure)| {
        let mut answers = answers.clone();
        answers.iter_mut().filter(|other| is_next(other)).for_each(adjust);
        answers
            .iter_mut()
            .for_each(|other| other.position.key = renumbered(other.position.key, after));
        answers
    };
    let mut variants = vec![
        adjusted(&|next| {
            next.answer += pause.answer - 1;
            next.position.nth += pause.position.nth;
        }),
        adjusted(&|next| next.position.nth += pause.position.nth + 1),
    ];
    variants.dedup();

    let plans = variants.iter().flat_map(|answers| {
        orders.iter().map(|order| Plan::Guided { order: order.clone(), answers: answers.clone() })
    });
    plans.collect()
}

/// The ways to make `run` with one of its stops and no other pause. That lane comes to its stop as
/// early or as late as it can, and is held there while any other can run. The longest stops come first.
pub(super) fn plans_with_one_stop(run: &RecordedRun) -> impl Iterator<Item = Plan> {
    let (mut stops, mut others): (Vec<_>, Vec<_>) =
        run.answers().into_iter().partition(Departure::is_stop);
    others.retain(|other| other.position.kind.role() != Role::Stall);
    let resumed_at: Map<StepKey, usize> = run.trace.order().zip(0..).collect();
    let steps_held = |stop: &Departure| {
        resumed_at.get(&stop.position.key).map_or(usize::MAX, |at| at - stop.steps_before)
    };
    stops.sort_by_key(|stop| Reverse(steps_held(stop)));
    stops.into_iter().flat_map(move |stop| {
        let is_own_pause = |other: &&Departure| {
            other.lane == stop.lane && other.position.kind.role() == Role::Stall
        };
        let departures = run.trace.departures.iter().take_while(|other| **other != stop);
        let pauses_gone = departures.filter(is_own_pause).count() as u32;
        let steps = 0..stop.position.key.progress.saturating_sub(pauses_gone);
        let lead_up = steps.map(|progress| StepKey { lane: stop.lane, progress });
        let answers = Vec::from_iter(others.iter().chain([&stop]).cloned());
        [lead_up.collect(), Vec::new()].map(|mut order: Vec<_>| {
            order.push(StepKey::end_of(stop.lane));
            Plan::Guided { order, answers: answers.clone() }
        })
    })
}

/// The key that `step` has once `gone` is merged into the step before it.
fn renumbered(step: StepKey, gone: StepKey) -> StepKey {
    let is_later = step.lane == gone.lane && step.progress > gone.progress;
    StepKey { progress: step.progress - u32::from(is_later), ..step }
}
