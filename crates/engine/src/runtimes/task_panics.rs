//! Decides whether a task's panic fails the run. A runtime catches it, so libtest may never hear of it.

use std::task::Context;

use interleavings_core::{
    executor::{Run, RunKind},
    model::{FailureKind, Fault, Pilot, Place, Site},
};
use interleavings_protocol::hooks::Polled;

use crate::threads::{Stretch, World, as_user, enter, with_world};

/// Polls the future of the task from `origin`. While its runtime `is_winding_down`, the test has had
/// what it wanted of the task, and a panic is no failure.
pub fn poll_watched(
    origin: Site,
    cx: &mut Context<'_>,
    poll: &mut dyn FnMut(&mut Context<'_>) -> Polled,
    is_winding_down: impl FnOnce() -> bool,
) -> Polled {
    let polled = as_user(|| poll(cx));
    if polled == Polled::Panicked {
        let judge = |run: &mut Run, world: &mut World| {
            if Stretch::get().forced_to_yield.is_some() {
                return run.discard();
            }
            let unseen =
                || Fault::at(FailureKind::Panic, [origin.into()], "a task has panicked".to_owned());
            let mut fault = world.panics.take_last_of(world.holder).unwrap_or_else(unseen);
            fault.notes.push(format!("in the task spawned at {}", Place::from(origin)));
            if !is_winding_down() || world.is_pilot() {
                judge_task_panic(run, world, fault);
            }
        };
        enter(|| with_world(judge));
    }
    polled
}

/// A panic that the plain order has too is the test's own business.
pub fn judge_task_panic(run: &mut Run, world: &World, mut fault: Fault) {
    let places = &fault.key.places;
    let is_usual = places.iter().all(|place| world.briefing.task_panics.contains(place));
    let is_expected =
        run.config.allow_task_panics || (is_usual && run.config.kind == RunKind::Process);
    if matches!(world.briefing.pilot, Some(Pilot::Plain | Pilot::SideBySide)) {
        run.observed().task_panics.extend(places.iter().cloned());
    } else if !is_expected && !run.is_over() {
        fault
            .notes
            .extend((!is_usual).then(|| "it has no such panic in the plain order".to_owned()));
        run.fail(fault);
    }
}
