//! Explains the failures that come from how the host differs from `#[tokio::test]`.

use interleavings_core::{
    executor::{Run, is_io_refusal},
    model::{FailureKind, Fault, Site, counted},
};

use super::{idle::STEPS_PER_TICK, sockets};

const NO_IO: &str = "`Harness::tokio` has sockets and signals only on Linux with glibc. Use \
    `tokio::io::duplex` in place of a socket, and a channel in place of a signal.";
const BLOCK_IN_PLACE: &str = "`block_in_place` needs a multi-thread runtime, and that of \
    `Harness::tokio` has one thread. `cargo interleavings test` supports it, outside a `LocalSet`.";
const SPAWN_LOCAL: &str = "`Harness::tokio` has no `LocalSet` of its own. Put the body in \
    `LocalSet::run_until`, or use `interleavings::spawn`, which shuffles futures that are not \
    `Send`. `cargo interleavings test` also runs a `#[tokio::test(flavor = \"local\")]` as it is.";
const PAUSE: &str = "`Harness::tokio` starts with the clock paused, so leave out \
    `tokio::time::pause`, or use `cargo interleavings test`, which supports it.";

/// A part of one of tokio's panic messages, and what to do about it.
const ADVICE: [(&str, &str); 4] = [
    ("can call blocking only when running on the multi-threaded runtime", BLOCK_IN_PLACE),
    ("cannot call `block_in_place`", BLOCK_IN_PLACE),
    ("`spawn_local` called from outside", SPAWN_LOCAL),
    ("time is already frozen", PAUSE),
];

/// Adds advice to the run's fault. `ticks` is how often the clock jumped to a timer.
pub(super) fn add(run: &mut Run, ticks: u64) {
    let (steps, now) = (run.steps(), run.clock.now());
    let Some(fault) = run.fault() else { return };
    let advice = ADVICE.iter().filter(|(message, _)| fault.message.contains(message));
    fault.notes.extend(advice.map(|(_, advice)| (*advice).to_owned()));
    if !sockets::ARE_SUPPORTED && is_io_refusal(&fault.message) {
        fault.notes.push(NO_IO.to_owned());
    }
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
                   `tokio::time::resume`, or use `cargo interleavings test`, which supports it";
    Fault::at(FailureKind::Panic, [test.into()], message.to_owned())
}
