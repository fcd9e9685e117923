//! Explains the failures that come from how the host differs from `#[tokio::test]`.

use super::idle::STEPS_PER_TICK;
use crate::{
    executor::Run,
    model::{FailureKind, Fault, Site, counted},
};

/// A part of one of tokio's panic messages, and what to do about it.
const ADVICE: [(&str, &str); 2] = [
    (
        "IO is disabled",
        "the runtime of `Harness::tokio` has no I/O, since a seed cannot control it. Use \
         `tokio::io::duplex` in place of a socket.",
    ),
    (
        "time is already frozen",
        "`Harness::tokio` starts with the clock paused, so leave out `tokio::time::pause`.",
    ),
];

/// `ticks` is how often the clock jumped to a timer.
pub(super) fn add(run: &mut Run, ticks: u64) {
    let (steps, now) = (run.steps(), run.clock.now());
    let Some(fault) = run.fault() else { return };
    let advice = ADVICE.iter().filter(|(message, _)| fault.message.contains(message));
    fault.notes.extend(advice.map(|(_, advice)| (*advice).to_owned()));
    if fault.key.kind == FailureKind::StepLimit && ticks * STEPS_PER_TICK > steps / 4 {
        fault.notes.push(format!(
            "timers fired {}, at {STEPS_PER_TICK} steps each, and took the clock to {}. If they \
             are only a heartbeat, this is a deadlock of the tasks that are stuck.",
            counted(ticks, "time"),
            humantime::format_duration(now),
        ));
    }
}

pub(super) fn clock_is_running(test: Site) -> Fault {
    let message = "tokio's clock was resumed, but a run's time must stay virtual: leave out \
                   `tokio::time::resume`";
    Fault::at(FailureKind::Panic, [test.into()], message.to_owned())
}
