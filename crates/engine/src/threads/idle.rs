//! Moves the clock when nothing can run, but never past what is still on its way.

use std::{
    thread,
    time::{Duration, Instant},
};

use interleavings_core::executor::{FutureNews, Run, RunRequest};

use super::{turn::with_world, world::World};

/// A jump of the clock takes as long as several steps, and a hang beside a heartbeat should not
/// take long to come to the step limit.
const STEPS_PER_JUMP: u64 = 8;
const SHORTEST_REST: Duration = Duration::from_micros(100);
const LONGEST_REST: Duration = Duration::from_millis(5);
/// How long the system may take to send what has been written, if nothing is in its way.
const LONGEST_SEND: Duration = Duration::from_millis(500);
/// How long a run with no timer waits for what it does not control, before it is a deadlock.
const LONGEST_WAIT: Duration = Duration::from_secs(8);
/// How long a thread keeps the turn while it waits for a child process.
const LONGEST_WAIT_ALONE: Duration = Duration::from_secs(1);
/// A test that pauses the clock means to skip time, so it waits only this long in all.
const LONGEST_WAIT_IF_PAUSED: Duration = Duration::from_millis(200);

/// Lets virtual or real time pass. False if nothing will ever happen.
///
/// The clock only ever jumps to a timer, so that what it reads does not depend on the machine.
pub fn pass_time(run: &mut Run, world: &mut World) -> bool {
    run.note_futures(FutureNews::AllIdle);
    let idle_for = world.idling.since.get_or_insert_with(Instant::now).elapsed();
    if idle_for < LONGEST_SEND && world.peers.is_sending() {
        rest(world, idle_for);
        return true;
    }
    let wait = world.time_to_next_timer(run);
    if world.servers.await_the_slow(wait) {
        world.peers.note_news();
        return true;
    }

    // Without the stand-ins, threads are outside the run. Only its own delays may outrun them.
    let may_have_threads = !cfg!(stand_ins) && run.clock.next_deadline(&run.lanes).is_none();
    let is_exposed = may_have_threads
        || !world.peers.signal_delay.is_zero()
        || world.peers.reach_outside()
        || world.servers.may_speak_unasked();
    let RunRequest { keeps_pace, patience, .. } = world.request;
    let is_paused = world.drivers.is_any_paused();
    let longest = if is_paused { Some(LONGEST_WAIT_IF_PAUSED) } else { patience };
    let has_patience = longest.is_none_or(|longest| world.idling.in_all < longest);
    let is_early = |wait| (is_exposed || keeps_pace) && world.idling.towards_next_timer < wait;
    let may_be_called = keeps_pace && world.peers.has_sockets;
    match wait {
        Some(wait) if is_early(wait) && has_patience => {}
        Some(wait) => {
            world.account.has_outrun |= is_early(wait) && !is_paused;
            world.skip(run, wait);
            run.clock.jump_to(run.clock.now(), run.steps(), &mut run.lanes);
            run.spend_steps(STEPS_PER_JUMP);
            (world.idling.since, world.idling.towards_next_timer) = Default::default();
            return true;
        }
        None if is_exposed && idle_for < patience.unwrap_or_default().max(LONGEST_WAIT) => {}
        None if may_be_called && idle_for < patience.unwrap_or(LONGEST_WAIT) => {}
        None if idle_for < run.begin_wait_for_thread() => {}
        None => {
            run.end_wait_for_thread(false);
            return false;
        }
    }
    run.notices().foreign_wake |= is_exposed && cfg!(stand_ins);
    rest(world, idle_for);
    true
}

/// Waits a while for `is_ready` if only a child process can act, and tells whether that was enough.
///
/// The thread keeps the turn, so the run has the same steps whether the child is quick or slow.
pub fn await_child(is_ready: &mut dyn FnMut() -> bool) -> bool {
    let is_alone = with_world(|run, world| {
        !has_company(run, world)
            && world.time_to_next_timer(run).is_none()
            && world.peers.reach_outside()
    });
    let started = Instant::now();
    while is_alone == Some(true) && started.elapsed() < LONGEST_WAIT_ALONE {
        thread::sleep(time_to_rest(started.elapsed()));
        if is_ready() {
            return true;
        }
    }
    false
}

/// Whether something else could happen if this thread stood still.
pub fn has_company(run: &Run, world: &World) -> bool {
    run.lanes.has_ready()
        || !world.standing_aside.is_empty()
        || world.peers.has_sockets
        || world.conditions.has_any_of_system()
        // With latency, this thread may be held up until another has slept.
        || !run.config.latency.is_zero() && world.roster.threads().nth(1).is_some()
}

fn time_to_rest(idle_for: Duration) -> Duration {
    (idle_for / 8).clamp(SHORTEST_REST, LONGEST_REST)
}

/// Sleeps for real, the longer the longer the run has been idle, and then has it look again.
fn rest(world: &mut World, idle_for: Duration) {
    let time = time_to_rest(idle_for);
    thread::sleep(time);
    // A slow machine makes the peer slow too, so only the time that was asked for counts.
    world.idling.towards_next_timer += time;
    world.idling.in_all += time;
    world.peers.signal_delay = world.peers.signal_delay.saturating_sub(time);
    world.look_outside();
}
