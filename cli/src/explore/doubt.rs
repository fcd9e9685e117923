//! Finds out, with controlled runs beside it, whether a slow ordinary run is worth waiting for.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use interleavings_core::{
    campaign::{Opened, Worker as _, finish_opening, plain_run},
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
/// A run that nothing proves to be stuck may only be slow, so it is given at least this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// How many seeds are tried for the hang that the ordinary run may be in.
const PROBES: u64 = 1_000;
/// An ordinary run is suspected once it has lasted this many times as long as the runs that pass.
const SUSPICIOUS_RATIO: u32 = 10;

/// Why an ordinary run is not worth waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The test waits for a long time on the real clock.
    LongSleep,
    /// A controlled run of the test has hung.
    Hang,
    /// It is asleep, and has lasted many times as long as any controlled run needs.
    Overdue,
}

/// The question of whether one ordinary run will end.
pub struct Doubt<'a> {
    maker: Maker<'a>,
    process: Pid,
    /// Its sender is dropped when the ordinary run ends.
    end: Receiver<()>,
    /// How long the slowest controlled run that has passed would take on the real clock.
    longest_pass: Option<Duration>,
}

impl<'a> Doubt<'a> {
    /// `process` makes the ordinary run of `subject`, and the controlled runs will follow `rules`.
    pub fn new(subject: Subject<'a>, rules: Rules, process: Pid, end: Receiver<()>) -> Self {
        let limits = Limits::unmeasured(MOST_STEPS, subject.program.options.run_limit);
        let maker = Maker::new(subject, rules, Lessons::new(limits));
        Self { maker, process, end, longest_pass: None }
    }

    /// `None` if the ordinary run has ended, or nothing shows that it will not.
    pub fn settle(mut self) -> Option<Cause> {
        let plain = self.make(plain_run())?;
        let sleeps = plain.result.time;
        if sleeps > LONGEST_SLEEP {
            return self.falls_asleep().then_some(Cause::LongSleep);
        }
        let hang = if self.has_hung(&plain) { Some(plain) } else { self.find_hang(&plain) };
        let Some(hang) = hang else {
            let patience = PATIENCE.max(SUSPICIOUS_RATIO * self.longest_pass?);
            return (self.goes_on_for(patience) && self.falls_asleep()).then_some(Cause::Overdue);
        };
        let is_certain = self.maker.sees_every_thread && !hang.result.notices.foreign_wake;
        // The clock of a run that hangs beside a heartbeat goes on for ever.
        let waits = if hang.limit_met().is_some() { sleeps } else { hang.result.time };
        let patience = if is_certain { waits } else { PATIENCE };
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
        let overdue = Instant::now() + SUSPICIOUS_RATIO * on_the_real_clock(plain);
        let left = || overdue.saturating_duration_since(Instant::now());
        self.goes_on_for(plain.result.time).then_some(())?;
        (is_asleep(self.process) || plain.result.has_passed() && self.goes_on_for(left()))
            .then_some(())?;
        let opened = finish_opening(plain.result.clone(), |request| self.maker.try_run(request));
        let Opened { briefing, mut aimer, .. } = opened.ok()?;
        self.maker.lessons().briefing = briefing;
        for seed in 0..PROBES {
            let wait = if is_asleep(self.process) { Duration::ZERO } else { left() };
            self.goes_on_for(wait).then_some(())?;
            let outcome = self.make(RunRequest::aimed(seed, aimer.next_aim(seed)))?;
            aimer.learn(outcome.result.survey());
            if self.has_hung(&outcome) {
                return Some(outcome);
            }
        }
        None
    }

    fn make(&mut self, request: RunRequest) -> Option<Outcome> {
        let run = self.maker.make(request).ok()?;
        // Another process may be slow for the ordinary run alone, as when it fills a cache.
        if run.result.has_passed() && !run.account.footprint.has_outsiders {
            self.longest_pass = self.longest_pass.max(Some(on_the_real_clock(&run)));
        }
        Some(run)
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

fn on_the_real_clock(run: &Outcome) -> Duration {
    run.result.time + run.length.real_time
}
