//! Moves the clock when nothing can run, but never past what is still on its way.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{driver::Driver, shared::Shared};
use crate::{executor::current, sync::lock};

/// With no timer this near, the run is stuck. Tokio puts a sleep "for ever" 30 years away.
const HORIZON: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
/// A jump of the clock takes as long as several steps, and a hang beside a heartbeat should not
/// take long to come to the step limit.
const STEPS_PER_JUMP: u64 = 8;
const LOOK_EVERY: Duration = Duration::from_micros(200);
/// How long the system may take to send what has been written, if nothing is in its way.
const LONGEST_SEND: Duration = Duration::from_millis(500);
/// How long a run with no timer waits for what it does not control, before it is a deadlock.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A test that pauses the clock means to skip time, so it waits only this long in all.
const LONGEST_WAIT_IF_PAUSED: Duration = Duration::from_millis(200);

/// False if nothing will ever happen. `waited` is the real time that the run has waited so far.
pub(super) fn pass_time(shared: &Shared, driver: &Driver, waited: &mut Duration) -> bool {
    let (horizon, started) = (shared.clock.now() + HORIZON, Instant::now());
    loop {
        driver.catch_up(shared);
        let has_loose_thread = current(|run| {
            run.receive_remote_wakes();
            shared.threads.gather_loose(run) || shared.threads.has_released()
        });
        if current(|run| run.lanes.has_ready() || run.fault().is_some()) {
            current(|run| {
                run.clock.jump_to(shared.clock.now(), run.steps(), &mut run.lanes);
                run.spend_steps(STEPS_PER_JUMP);
            });
            return true;
        }
        let now = shared.clock.now();
        let ours =
            current(|run| run.clock.next_deadline(&run.lanes)).map(|at| at.saturating_sub(now));
        let next = ours.into_iter().chain(driver.next_timer()).min();
        let next = next.filter(|&wait| now.saturating_add(wait) < horizon);

        let is_exposed = has_loose_thread || lock(&shared.sockets).reach_outside;
        let may_wait = match next {
            Some(_) => *waited < LONGEST_WAIT_IF_PAUSED || !driver.is_paused(),
            None => started.elapsed() < LONGEST_WAIT,
        };
        if is_sending(shared) && started.elapsed() < LONGEST_SEND {
            rest(LOOK_EVERY);
        } else if is_exposed && may_wait {
            current(|run| run.notices().foreign_wake = true);
            let slept = rest(LOOK_EVERY);
            *waited += slept;
            // A slow machine makes the thread or the peer slow too, and that is no race.
            let passed =
                if driver.is_paused() { Duration::ZERO } else { slept.min(4 * LOOK_EVERY) };
            driver.advance(shared, next.map_or(passed, |next| next.min(passed)));
        } else if let Some(wait) = next {
            driver.advance(shared, wait);
        } else {
            return false;
        }
    }
}

fn rest(time: Duration) -> Duration {
    current(|run| run.heartbeat.rest());
    let started = Instant::now();
    thread::sleep(time);
    started.elapsed()
}

/// Whether the system holds data that it is free to send, as it may for some milliseconds.
fn is_sending(shared: &Shared) -> bool {
    #[cfg(target_os = "linux")]
    {
        use super::linux::{unread_bytes, unsent_bytes};

        let connections = &lock(&shared.sockets).connections;
        connections.iter().any(|&file| unsent_bytes(file) > 0)
            && connections.iter().all(|&file| unread_bytes(file) == 0)
    }
    #[cfg(not(target_os = "linux"))]
    shared.uses_sockets()
}
