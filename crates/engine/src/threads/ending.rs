//! Ends a run, and decides what becomes of its threads.

use std::{mem, thread, time::Duration};

use interleavings_core::{
    executor::{Run, RunKind, RunResult},
    model::{ChoiceKind, Position, Survey, mix},
    process::{Account, Ended},
};
use rustix::time::ClockId;

use super::{
    clocks::real_time,
    outcome::Outcome,
    pools::ThreadId,
    turn::{Turn, with_world},
    world::World,
};

/// Ends the run whose turn this thread holds.
///
/// The threads are released, so that the test can drop what it has made. But after a hang they might
/// never get that far, and then all of them stay blocked for good, this one too. No thread of a run
/// is ever left half in it.
pub fn end_run() {
    let Some(is_frozen) = with_world(|run, world| {
        report_observations(run, world);
        run.notices().merge(world.servers.notices);
        if !run.is_over() && world.panics.is_empty() {
            run.begin_teardown();
        }
        let can_unwind =
            world.roster[ThreadId::BODY].is_free && !world.roster.has_polls_under_way();
        // Without the stand-ins a scoped thread is outside the run. It would not be frozen with the
        // others, and could outlive what it borrows.
        cfg!(stand_ins) && run.fault().is_some_and(|fault| fault.is_hang()) && !can_unwind
    }) else {
        return;
    };
    let Turn { run, mut world } = Turn::take();
    let kind = world.kind;
    let (mut result, last_panic) = (run.finish(&world.request), world.panics.take_cause());
    if let Some(survey) = close_survey(&mut world, &result) {
        result.observed.get_or_insert_default().survey = Some(survey);
    }
    let account = close_account(&mut world, &result);
    result.trace.take_if(|_| world.request.recorded.is_none());
    world.servers.close();
    let ended = Ended { account, result, last_panic };
    let undelivered = world.mailbox.close();
    world.outlet.deliver(Outcome { ended, is_frozen });
    if is_frozen {
        loop {
            thread::sleep(Duration::MAX);
        }
    }
    world.alarms.ring(Duration::MAX);
    world.roster.threads().for_each(|thread| thread.seat.release());
    if kind == RunKind::Process {
        // The process is about to end, and nothing here is worth the time to free it.
        mem::forget((world, undelivered));
    }
}

fn close_account(world: &mut World, result: &RunResult) -> Account {
    let mut account = mem::take(&mut world.account);
    let schedule = result.choices(world.request.seed).filter(|_| world.kind == RunKind::Process);
    account.schedule = schedule.map(|choices| choices.to_string());
    account.processor_time = real_time(ClockId::ProcessCPUTime);
    account.footprint.has_sockets = world.peers.has_sockets;
    account.footprint.has_outsiders = world.peers.has_met_outsiders();
    account.breaks.cuts = world.connections.cuts();
    account.notes.extend(world.servers.deadlock.take());
    account.notes.extend(world.servers.describe_blocked());
    account
}

/// The signature also gets what else may have set the run apart, which the atomics do not show.
fn close_survey(world: &mut World, result: &RunResult) -> Option<Survey> {
    use ChoiceKind::{ForcedYield, KeepTurn, Next, Preempt, Settler, SideBySide};

    let surveyor = world.surveyor.as_mut()?;
    let mut survey = surveyor.finish(&world.briefing.learned);
    if surveyor.has_blind_spot || world.peers.has_sockets {
        survey.signature = mix(survey.signature, result.order);
    }
    for departure in result.trace.iter().flat_map(|trace| &trace.departures) {
        let Position { key, kind, .. } = departure.position;
        if kind == ChoiceKind::Operation {
            survey.scenario = Some(world.request.scenario_seed());
        }
        if !matches!(kind, ForcedYield | KeepTurn | Next | Preempt | Settler | SideBySide) {
            survey.signature = mix(mix(survey.signature, key.lane.0), departure.answer);
        }
    }
    Some(survey)
}

fn report_observations(run: &mut Run, world: &World) {
    if world.is_opening() {
        let has_choices = run.lanes.iter().nth(1).is_some() || !run.config.latency.is_zero();
        run.observed().has_choices |= has_choices;
    }
}
