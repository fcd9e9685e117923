//! Explains the failures that come from how the host differs from `#[tokio::test]`.

use super::idle::STEPS_PER_TICK;
use crate::{
    executor::Run,
    model::{FailureKind, Fault, counted},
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

impl Run {
    pub(super) fn advise_on_tokio(&mut self) {
        let (ticks, steps) = (self.guests().ticks, self.result.steps);
        let Some(fault) = &mut self.result.fault else { return };
        let advice = ADVICE.iter().filter(|(message, _)| fault.message.contains(message));
        fault.notes.extend(advice.map(|(_, advice)| (*advice).to_owned()));
        if fault.key.kind == FailureKind::StepLimit && ticks * STEPS_PER_TICK > steps / 4 {
            fault.notes.push(format!(
                "timers fired {}, at {STEPS_PER_TICK} steps each, and took the clock to {}. If \
                 they are only a heartbeat, this is a deadlock of the tasks that are stuck.",
                counted(ticks, "time"),
                humantime::format_duration(self.clock.now()),
            ));
        }
    }

    pub(super) fn fail_with_running_clock(&mut self) {
        let message = "tokio's clock was resumed, but a run's time must stay virtual: leave out \
                       `tokio::time::resume`";
        self.fail(Fault::at(FailureKind::Panic, [self.config.site.into()], message.to_owned()));
    }
}
