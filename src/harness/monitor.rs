//! A thread that watches a campaign: for a poll that never returns, and for the progress bar.

use std::{
    process,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::{Isolation, Settings, campaign::Campaign, tell_user};
use crate::{
    executor::{Beat, Pulse},
    report::Place,
};

const TICK: Duration = Duration::from_millis(100);
/// What libtest exits with when a test has failed.
const EXIT_CODE: i32 = 101;

pub(super) fn watch<T>(campaign: &Campaign<'_>, work: impl FnOnce() -> T) -> T {
    // Under `INTLVS`, someone may be holding the run at a breakpoint.
    if campaign.settings.is_single {
        return work();
    }
    thread::scope(|scope| {
        let (_hangs_up_when_done, receiver) = mpsc::channel::<()>();
        scope.spawn(move || {
            let tick = TICK.min(campaign.settings.timeout / 4);
            let mut stalls = vec![Stall::default(); campaign.pulses.len()];
            #[cfg(feature = "progress")]
            let mut progress = super::progress::Progress::default();
            let mut last_tick = Instant::now();
            while receiver.recv_timeout(tick) == Err(RecvTimeoutError::Timeout) {
                // A much longer tick means that the whole process was suspended.
                let passed =
                    std::mem::replace(&mut last_tick, Instant::now()).elapsed().min(2 * TICK);
                for (stall, pulse) in stalls.iter_mut().zip(&campaign.pulses) {
                    stall.check(pulse, passed, campaign.settings);
                }
                #[cfg(feature = "progress")]
                progress.update(campaign);
            }
        });
        work()
    })
}

/// How long a worker has been in one step.
#[derive(Clone, Default)]
struct Stall {
    beat: Option<Beat>,
    length: Duration,
}

impl Stall {
    fn check(&mut self, pulse: &Pulse, passed: Duration, settings: &Settings) {
        let beat = pulse.beat();
        self.length = if beat == self.beat { self.length + passed } else { Duration::ZERO };
        self.beat = beat;
        if let Some(beat) = beat.filter(|_| self.length >= settings.timeout) {
            give_up(pulse, beat, settings);
        }
    }
}

/// Nothing can stop a thread, so the alternative is a CI job that hangs in silence.
fn give_up(pulse: &Pulse, beat: Beat, settings: &Settings) {
    debug_assert_ne!(settings.isolation, Isolation::Process, "its steps are in another process");
    let Some(seen) = pulse.sighting() else { return };
    let (origin, resumed_at) = (Place::from(seen.origin), Place::from(seen.resumed_at));
    let task = if seen.origin == settings.caller.site {
        "the body of the test at"
    } else {
        "the task spawned at"
    };
    let resumed = if origin == resumed_at {
        String::new()
    } else {
        format!(", which went on from {resumed_at}")
    };
    let invocation = &settings.caller.invocation;
    let (when, word) = match seen.replay_word {
        Some(word) => (format!("seed {}", seen.seed), word),
        None => (
            format!("another order, tried to explain why seed {} fails", seen.seed),
            seen.seed.to_string(),
        ),
    };
    tell_user(&format!(
        "test {} is blocked: a poll has not returned in {} ({when}, step {}).\n\
         It is in {task} {origin}{resumed}.\n\
         The usual causes are a `std::sync::Mutex` held across an await, a blocking call, and a \
         loop with no await.\n\
         A poll cannot be stopped, so this process ends. `Harness::timeout` sets the limit, and \
         `Isolation::Process` survives it.\n\
         replay: {}",
        invocation.test,
        humantime::format_duration(settings.timeout),
        beat.step,
        invocation.replaying(&word),
    ));
    process::exit(EXIT_CODE);
}
