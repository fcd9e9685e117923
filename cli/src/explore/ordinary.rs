//! A test's ordinary run: on real threads and the real clock, with the engine only watching.

use std::{
    collections::BTreeSet,
    net::IpAddr,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use interleavings_core::process::{Message, Role, Rules, Sighting};
use interleavings_protocol::Verdict;
use rustix::process::Signal;

use super::{
    doubt::{Cause, Doubt},
    groups,
    libtest::Transcript,
    limits::LONGEST_RUN,
    process::{Capture, Event, Process},
    subject::{Subject, new_folder},
};

/// After this long, controlled runs are made beside the ordinary one, to see whether that will end.
const TIME_UNTIL_DOUBT: Duration = Duration::from_secs(3);
const MOST_OUTPUT: usize = 16 << 20;

/// How an ordinary run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Its process ended by itself.
    Exited(ExitStatus),
    /// It was killed, since it had lasted far too long.
    Hung,
    /// It was killed, since it did not end and a controlled run has hung.
    Stuck,
    /// It was killed, since it would sleep for a long time, or must be made again.
    NotAwaited,
}

/// What an ordinary run has shown.
pub struct OrdinaryRun {
    /// How it ended.
    pub end: End,
    /// How long it took.
    pub time: Duration,
    /// What the engine saw the test do.
    pub sightings: BTreeSet<Sighting>,
    /// What the test's harnesses said of their own runs.
    pub verdict: Option<Verdict>,
    /// What it printed. A program's `main` prints straight to the terminal.
    pub transcript: Transcript,
}

impl OrdinaryRun {
    /// Runs a test that will have no other run, as Cargo would: its files stay, and it has no limit.
    pub fn as_usual(subject: Subject<'_>) -> Result<Self> {
        let role = subject.role(None, None);
        let mut watch = Watch::start(subject, &role)?;
        let end = watch.until(None)?;
        watch.finish(end)
    }

    /// Runs a test that may then be searched. With `rules`, a slow run is awaited only if runs
    /// that follow them leave hope that it will end.
    pub fn before_search(subject: Subject<'_>, rules: Option<Rules>) -> Result<Self> {
        let folder = subject.program.options.sandbox.then(new_folder).transpose()?;
        let sandbox = folder.as_ref().and_then(|folder| subject.sandbox(folder));
        let role = Role { precedes_search: true, ..subject.role(sandbox, None) };
        let mut watch = Watch::start(subject, &role)?;
        let mut end = watch.until(Some(TIME_UNTIL_DOUBT))?;
        let rules = rules.filter(|_| end == End::Hung && other_host(&watch.sightings).is_none());
        if end == End::Hung {
            end = watch.until_found_stuck(rules)?;
        }
        let run = watch.finish(end)?;
        if run.saw(Sighting::Harness) && role.sandbox.is_some() {
            // The sandbox would throw away the harness's reports.
            Self::as_usual(subject)
        } else if rules.is_some() && run.has_failed() && matches!(end, End::Exited(_)) {
            // A controlled run may have taken a port or a file from it.
            Ok(run.repeated_as(Self::before_search(subject, None)?))
        } else {
            Ok(run)
        }
    }

    /// What stands of this failure, now that it has been repeated as `again`. If that has failed
    /// too, it may only have met what this run left behind, so this run is the one to show.
    pub fn repeated_as(self, again: Self) -> Self {
        if again.has_failed() { self } else { again }
    }

    /// Whether the engine saw the test do this.
    pub fn saw(&self, sighting: Sighting) -> bool {
        self.sightings.contains(&sighting)
    }

    /// A host that the test has reached, and that is neither this one nor allowed.
    pub fn other_host(&self) -> Option<IpAddr> {
        other_host(&self.sightings)
    }

    /// Whether anything in the test can run at the same time.
    pub fn can_overlap(&self) -> bool {
        self.saw(Sighting::Overlap) || self.saw(Sighting::Set) && self.saw(Sighting::Runtime)
    }

    /// Whether it ended as a test that passes does.
    pub fn has_passed(&self) -> bool {
        matches!(self.end, End::Exited(status) if status.success())
    }

    /// Whether it shows that the test is red.
    pub fn has_failed(&self) -> bool {
        !self.has_passed() && self.end != End::NotAwaited && !self.is_void()
    }

    /// Whether it proves nothing, since the test called what works only in a controlled run.
    pub fn is_void(&self) -> bool {
        self.saw(Sighting::NeedsRun) && !self.saw(Sighting::Harness)
    }
}

fn other_host(sightings: &BTreeSet<Sighting>) -> Option<IpAddr> {
    sightings.iter().find_map(|sighting| match sighting {
        Sighting::OtherHost(host) => Some(*host),
        _ => None,
    })
}

/// An ordinary run that is under way.
struct Watch<'a> {
    subject: Subject<'a>,
    process: Process,
    started: Instant,
    is_in_sandbox: bool,
    sightings: BTreeSet<Sighting>,
    verdict: Option<Verdict>,
}

impl<'a> Watch<'a> {
    fn start(subject: Subject<'a>, role: &Role) -> Result<Self> {
        let capture = subject.test.map_or(Capture::Nothing, |_| Capture::AtMost(MOST_OUTPUT));
        let process = Process::start(subject.command(), role, capture)
            .with_context(|| format!("cannot start {:?}", subject.program.path))?;
        let (started, sightings) = (Instant::now(), BTreeSet::new());
        let is_in_sandbox = role.sandbox.is_some();
        Ok(Self { subject, process, started, is_in_sandbox, sightings, verdict: None })
    }

    /// Waits until the run ends, or has lasted for `limit`. A harness keeps its own time.
    fn until(&mut self, limit: Option<Duration>) -> Result<End> {
        loop {
            let has_harness = self.sightings.contains(&Sighting::Harness);
            if has_harness && self.is_in_sandbox {
                return Ok(End::NotAwaited);
            }
            let limit = limit.filter(|_| !has_harness);
            match self.process.wait(limit.map(|limit| self.started + limit))? {
                Event::Said(Message::Saw(sighting)) => drop(self.sightings.insert(sighting)),
                Event::Said(Message::Verdict(json)) => self.add_verdict(&json)?,
                Event::Said(Message::Refused(reason)) => bail!("cannot use --sandbox: {reason}"),
                Event::Said(_) => {}
                Event::Ended(status) => return Ok(End::Exited(status)),
                Event::Overdue => return Ok(End::Hung),
            }
        }
    }

    fn until_found_stuck(&mut self, rules: Option<Rules>) -> Result<End> {
        let (subject, leader) = (self.subject, self.process.group.leader);
        let Some(rules) = rules else { return self.until(Some(LONGEST_RUN)) };
        let (goes_on, end) = mpsc::channel();
        thread::scope(|scope| {
            let doubt = thread::Builder::new().spawn_scoped(scope, move || {
                Doubt::new(subject, rules, leader, end).settle().inspect(|_| groups::kill(leader))
            })?;
            let end = self.until(Some(LONGEST_RUN));
            drop(goes_on);
            let (end, cause) = (end?, doubt.join().unwrap_or_default());
            let was_killed = end == End::Exited(ExitStatus::from_raw(Signal::KILL.as_raw()));
            Ok(match cause.filter(|_| was_killed) {
                Some(Cause::LongSleep) => End::NotAwaited,
                Some(Cause::Hang) => End::Stuck,
                Some(Cause::Overdue) => End::Hung,
                None => end,
            })
        })
    }

    fn add_verdict(&mut self, json: &str) -> Result<()> {
        let later = serde_json::from_str(json).context("a harness's verdict cannot be read")?;
        self.verdict = Some(match self.verdict.take() {
            Some(earlier) => earlier.and(later),
            None => later,
        });
        Ok(())
    }

    fn finish(mut self, end: End) -> Result<OrdinaryRun> {
        groups::kill(self.process.group.leader);
        let transcript = self.subject.transcript(self.process.take_output()?);
        let Self { started, sightings, verdict, .. } = self;
        Ok(OrdinaryRun { end, time: started.elapsed(), sightings, verdict, transcript })
    }
}
