//! Holds tasks and threads up, as a busy machine does.

use std::time::Duration;

use interleavings_core::{
    executor::{Run, RunKind},
    model::{Action, ChoiceKind},
};

use super::world::World;

/// A delay is this many equal parts of what its task has left, or fewer.
const LEVELS: u32 = 8;

/// Chooses for how long the task that is stepping is held up, if at all. In all, that lasts no longer
/// than the latency, so a retry loop ends.
pub fn choose_delay(run: &mut Run, world: &mut World) -> Option<Duration> {
    let latency = run.config.latency;
    // A clock that the test has paused moves only when no task can run.
    let is_paused = run.config.kind == RunKind::Process && world.drivers.is_any_paused();
    if latency.is_zero() || is_paused || world.yields.settling_since.is_some() {
        return None;
    }
    let so_far = world.delays.entry(run.stepping.task()).or_default();
    let has_just_waited = run.lanes[run.stepping.lane()].action == Action::Timer;
    let rarity = (*so_far < latency && !has_just_waited).then_some(1);
    let level = run.choose_rarely(ChoiceKind::Delay, u64::from(LEVELS) + 1, rarity, 0);
    let delay = (latency - *so_far) / LEVELS * level as u32;
    *so_far += delay;
    (level > 0).then_some(delay)
}
