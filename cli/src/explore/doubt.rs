//! Finds out, with controlled runs beside it, whether a slow ordinary run is worth waiting for.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::Duration,
};

use interleavings_core::{
    campaign::{Loan, Worker as _, make_pilot_runs, plain_pilot},
    executor::{RunRequest, RunResult},
    model::FailureKind,
    process::Rules,
};
use rustix::process::Pid;

use super::{
    groups::is_asleep,
    subject::Subject,
    worker::{Crew, Worker},
};

/// A test that needs more virtual time than this is not awaited on the real clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(120);
/// A run that waits for something outside itself may only be slow, so it is given this long.
const PATIENCE_WITH_OUTSIDERS: Duration = Duration::from_secs(60);
/// How many seeds are tried for the deadlock that the ordinary run may be in.
const PROBES: u64 = 1_000;

/// Why an ordinary run is not worth waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The test waits for a long time on the real clock.
    LongSleep,
    /// A controlled run of the test has deadlocked.
    Deadlock,
}

/// The question of whether one ordinary run will end.
pub struct Doubt<'a> {
    worker: Worker<'a>,
    process: Pid,
    /// Its sender is dropped when the ordinary run ends.
    end: Receiver<()>,
}

impl<'a> Doubt<'a> {
    /// `process` makes the ordinary run of `subject`, and the controlled runs will follow `rules`.
    pub fn new(subject: Subject<'a>, rules: Rules, process: Pid, end: Receiver<()>) -> Self {
        Self { worker: Crew::new(subject, rules).worker(), process, end }
    }

    /// `None` if the ordinary run has ended, or nothing shows that it will not.
    pub fn settle(mut self) -> Option<Cause> {
        let plain = self.worker.try_run(plain_pilot()).ok()?;
        if plain.time > LONGEST_SLEEP {
            return Some(Cause::LongSleep);
        }
        let sleeps = plain.time;
        let deadlock = if is_deadlock(&plain) { plain } else { self.find_deadlock(sleeps)? };
        let is_certain = self.worker.sees_every_thread && !deadlock.notices.foreign_wake;
        let patience = if is_certain { deadlock.time } else { PATIENCE_WITH_OUTSIDERS };
        self.goes_on_for(patience).then_some(Cause::Deadlock)
    }

    /// Tries seeds for as long as the ordinary run does nothing, once it has had time for `sleeps`.
    fn find_deadlock(&mut self, sleeps: Duration) -> Option<RunResult> {
        (self.goes_on_for(sleeps) && is_asleep(self.process)).then_some(())?;
        let pilots = Loan::during(&mut self.worker, None, |runner| {
            make_pilot_runs(&mut |request| runner.run(request))
        });
        self.worker.crew.briefing = Some(pilots.ok()?.briefing);
        for seed in 0..PROBES {
            (self.goes_on_for(Duration::ZERO) && is_asleep(self.process)).then_some(())?;
            let result = self.worker.try_run(RunRequest::seeded(seed)).ok()?;
            if is_deadlock(&result) {
                return Some(result);
            }
        }
        None
    }

    fn goes_on_for(&self, time: Duration) -> bool {
        self.end.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }
}

fn is_deadlock(result: &RunResult) -> bool {
    result.fault.as_ref().is_some_and(|fault| fault.key.kind == FailureKind::Deadlock)
}
