//! Finds out, with controlled runs beside it, whether a slow ordinary run is worth waiting for.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use interleavings_core::{
    campaign::{Loan, make_pilot_runs, plain_pilot},
    executor::RunRequest,
    model::FailureKind,
    process::Rules,
};
use rustix::process::Pid;

use super::{
    groups::is_asleep,
    judge::Outcome,
    lessons::Lessons,
    limits::{Limits, MOST_STEPS},
    maker::Maker,
    subject::Subject,
};

/// A test that needs more virtual time than this is not awaited on the real clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(120);
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// A run that waits for something outside itself may only be slow, so it is given this long.
const PATIENCE_WITH_OUTSIDERS: Duration = Duration::from_secs(60);
/// How many seeds are tried for the hang that the ordinary run may be in.
const PROBES: u64 = 1_000;
/// An ordinary run that is busy is suspected once it has lasted this many times as long as the plain one.
const SUSPICIOUS_RATIO: u32 = 10;

/// Why an ordinary run is not worth waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The test waits for a long time on the real clock.
    LongSleep,
    /// A controlled run of the test has hung.
    Hang,
}

/// The question of whether one ordinary run will end.
pub struct Doubt<'a> {
    maker: Maker<'a>,
    process: Pid,
    /// Its sender is dropped when the ordinary run ends.
    end: Receiver<()>,
}

impl<'a> Doubt<'a> {
    /// `process` makes the ordinary run of `subject`, and the controlled runs will follow `rules`.
    pub fn new(subject: Subject<'a>, rules: Rules, process: Pid, end: Receiver<()>) -> Self {
        let limits = Limits::unmeasured(MOST_STEPS, subject.program.options.run_limit);
        Self { maker: Maker::new(subject, rules, Lessons::new(limits)), process, end }
    }

    /// `None` if the ordinary run has ended, or nothing shows that it will not.
    pub fn settle(mut self) -> Option<Cause> {
        let plain = self.maker.make(plain_pilot()).ok()?;
        let sleeps = plain.result.time;
        if sleeps > LONGEST_SLEEP {
            return self.falls_asleep().then_some(Cause::LongSleep);
        }
        let hang = if self.has_hung(&plain) { plain } else { self.find_hang(&plain)? };
        let is_certain = self.maker.sees_every_thread && !hang.result.notices.foreign_wake;
        // The clock of a run that hangs beside a heartbeat goes on for ever.
        let waits = if hang.limit_met().is_some() { sleeps } else { hang.result.time };
        let patience = if is_certain { waits } else { PATIENCE_WITH_OUTSIDERS };
        self.goes_on_for(patience).then_some(Cause::Hang)
    }

    /// False if the ordinary run ends first. One that has paused its clock never sleeps for real.
    fn falls_asleep(&self) -> bool {
        while cfg!(target_os = "linux") && !is_asleep(self.process) {
            if !self.goes_on_for(TIME_BETWEEN_LOOKS) {
                return false;
            }
        }
        true
    }

    /// Tries seeds for as long as the ordinary run does nothing, or has lasted far too long.
    fn find_hang(&mut self, plain: &Outcome) -> Option<Outcome> {
        if plain.result.has_passed() {
            self.maker.lessons().yardstick.add_pass(plain.length);
        }
        let usual = plain.result.time + plain.length.real_time;
        let overdue = Instant::now() + SUSPICIOUS_RATIO * usual;
        let left = || overdue.saturating_duration_since(Instant::now());
        self.goes_on_for(plain.result.time).then_some(())?;
        (is_asleep(self.process) || plain.result.has_passed() && self.goes_on_for(left()))
            .then_some(())?;
        let pilots = Loan::during(&mut self.maker, None, |runner| {
            make_pilot_runs(&mut |request| runner.run(request))
        });
        self.maker.lessons().briefing = pilots.ok()?.briefing;
        for seed in 0..PROBES {
            let wait = if is_asleep(self.process) { Duration::ZERO } else { left() };
            self.goes_on_for(wait).then_some(())?;
            let outcome = self.maker.make(RunRequest::seeded(seed)).ok()?;
            if self.has_hung(&outcome) {
                return Some(outcome);
            }
        }
        None
    }

    fn has_hung(&self, run: &Outcome) -> bool {
        run.fault().is_some_and(|fault| {
            fault.key.kind == FailureKind::Deadlock
                || fault.is_unfinished() && self.maker.lessons().yardstick.is_measured()
        })
    }

    fn goes_on_for(&self, time: Duration) -> bool {
        self.end.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }
}
