//! Ends a run, and decides what becomes of its threads.

use std::{mem, thread, time::Duration};

use interleavings_core::{
    executor::{Run, RunKind, RunResult},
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
    let (result, last_panic) = (run.finish(&world.request), world.panics.take_cause());
    let ended = Ended { account: close_account(&mut world, &result), result, last_panic };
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
    account
}

fn report_observations(run: &mut Run, world: &World) {
    if world.is_pilot() {
        let has_choices = run.lanes.iter().nth(1).is_some() || !run.config.latency.is_zero();
        let observed = run.observed();
        observed.contexts = world.survey.contested_contexts();
        observed.has_choices |= has_choices;
    }
}
