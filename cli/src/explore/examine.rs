//! What happens to one test: its ordinary run, its search, and its record.

use anyhow::{Result, bail};
use interleavings_core::{model::excerpt, process::Sighting};
use interleavings_protocol::Verdict;

use super::{
    libtest::Shown,
    ordinary::{End, OrdinaryRun},
    record::record,
    room::{Room, Visit},
    ruling::Ruling,
    search::{Conclusion, LONGEST_REASON, Prior, Search, describe},
    server::Obstacle,
    settings::Settings,
    subject::Subject,
};

const SKIPPED: &str = "`skip` in [package.metadata.interleavings] names it";
const CALLS_A_HARNESS: &str = "it calls a `Harness`, which makes its own runs";
const NO_ENGINE: &str = "the engine did not start in its process";
const WAITS_UNSEEN: &str = "it waits in a system call that the engine cannot see";

/// The examination of one test.
pub struct Examination<'a> {
    /// The test.
    pub subject: Subject<'a>,
    /// What the user has asked for.
    pub settings: &'a Settings,
    /// Where it runs beside the other tests of its binary.
    pub room: &'a Room,
}

impl Examination<'_> {
    /// Runs the test, and adds it to the summary. Only a failure to do the latter is an error.
    pub fn conduct(&self) -> Result<Shown> {
        let (program, name) = (self.subject.program, self.subject.name());
        // This record stands if the runner is killed.
        record(program, name, Verdict::failed("it did not finish"))?;
        let ruling = self.rule().unwrap_or_else(|error| Ruling::failed(format!("{error:#}")));
        record(program, name, ruling.verdict)?;
        Ok(ruling.shown)
    }

    fn rule(&self) -> Result<Ruling> {
        let Self { subject, settings, .. } = *self;
        if subject.program.options.skips(&subject.program.package, subject.name()) {
            return self.rule_as_usual(SKIPPED);
        } else if settings.campaign.is_single {
            return self.rule_by_search(None);
        }
        let run = self.ordinary(|| OrdinaryRun::before_search(subject, Some(settings.rules)))?;
        if run.saw(Sighting::Harness) {
            Ok(Ruling::of_ordinary(run, Verdict::not_explored(CALLS_A_HARNESS)))
        } else if !run.saw(Sighting::Engine) {
            Ok(Ruling::of_ordinary(run, Verdict::not_explored(NO_ENGINE)))
        } else if self.needs_search(&run) {
            self.rule_by_search(Some(run))
        } else {
            Ok(Ruling::of_ordinary(run, Verdict::NoOverlap))
        }
    }

    fn needs_search(&self, run: &OrdinaryRun) -> bool {
        let insists = self.settings.is_exact || self.subject.program.options.latency.is_some();
        run.saw(Sighting::Overlap)
            || run.saw(Sighting::Runtime) && insists
            || run.is_void()
            || matches!(run.end, End::NotAwaited | End::Deadlocked)
    }

    fn rule_as_usual(&self, reason: &str) -> Result<Ruling> {
        let run = self.ordinary(|| OrdinaryRun::as_usual(self.subject))?;
        Ok(Ruling::of_ordinary(run, Verdict::not_explored(reason)))
    }

    /// A replay has no `ordinary` run.
    fn rule_by_search(&self, ordinary: Option<OrdinaryRun>) -> Result<Ruling> {
        let Self { subject, settings, .. } = *self;
        let prior = match &ordinary {
            Some(run) if !matches!(run.end, End::Exited(_)) => Prior::Stuck,
            Some(run) if run.has_passed() && !run.is_void() => Prior::Passed,
            _ => Prior::NotPassed,
        };
        let mut search = Search::new(subject, settings, prior);
        let reason = match self.conclude(&mut search) {
            Ok(Conclusion::Explored(mut findings)) if ordinary.is_none() => {
                // A replay prints its output, so its report need not.
                findings.bugs.iter_mut().for_each(|bug| bug.fault.output.clear());
                let mut ruling = Ruling::of_search(subject, &settings.campaign, *findings, None);
                ruling.shown.printed = search.last_printed().to_owned();
                return Ok(ruling);
            }
            Ok(Conclusion::Explored(findings)) => {
                return Ok(Ruling::of_search(subject, &settings.campaign, *findings, ordinary));
            }
            Ok(Conclusion::NotExplored(reason)) => reason,
            Err(Obstacle::Harness) => return self.rule_as_usual(CALLS_A_HARNESS),
            Err(Obstacle::Asleep) => WAITS_UNSEEN.to_owned(),
            Err(Obstacle::Refused(reason)) if subject.program.options.sandbox => {
                bail!("cannot use --sandbox: {reason}")
            }
            Err(Obstacle::Refused(reason) | Obstacle::Broken(reason)) => {
                format!("its runs cannot be made: {}", excerpt(&reason, LONGEST_REASON))
            }
            Err(Obstacle::System(error)) => bail!("its runs cannot be made: {error}"),
        };
        drop(search);
        self.rule_unexplored(ordinary, reason)
    }

    /// With no controlled run to go by, the test needs an ordinary run that has come to its end.
    fn rule_unexplored(&self, ordinary: Option<OrdinaryRun>, reason: String) -> Result<Ruling> {
        let run = match ordinary {
            None => bail!("it cannot be replayed, because {reason}"),
            Some(run) if run.is_void() => {
                bail!("it works only in a controlled run, and was not explored, because {reason}")
            }
            Some(run) if matches!(run.end, End::NotAwaited | End::Deadlocked) => {
                self.ordinary(|| OrdinaryRun::before_search(self.subject, None))?
            }
            Some(run) => run,
        };
        Ok(Ruling::of_ordinary(run, Verdict::NotExplored { reason }))
    }

    /// Makes an ordinary run, and repeats it alone if it fails beside other tests.
    fn ordinary(&self, make: impl Fn() -> Result<OrdinaryRun>) -> Result<OrdinaryRun> {
        let Visit { value, was_shared } = self.room.among_others(&make);
        let run = value?;
        // A harness confirms its own failure, and a deadlock has happened in two runs.
        let is_confirmed =
            run.verdict.as_ref().is_some_and(Verdict::is_failed) || run.end == End::Deadlocked;
        if !was_shared || !run.has_failed() || is_confirmed {
            return Ok(run);
        }
        let again = self.room.alone(make)?;
        if again.has_passed() {
            self.warn_of_sharing(&excerpt(run.transcript.printed.trim(), LONGEST_REASON));
        }
        Ok(again)
    }

    /// Searches the test, and does so again alone if it fails only beside other tests.
    fn conclude(&self, search: &mut Search<'_>) -> Result<Conclusion, Obstacle> {
        if self.settings.campaign.is_single {
            return self.room.alone(|| search.conclude());
        }
        let Visit { value, was_shared } = self.room.among_others(|| search.conclude());
        match value {
            Ok(Conclusion::Explored(findings)) if was_shared && !findings.bugs.is_empty() => {
                self.room.alone(|| {
                    if search.all_repeat(&findings.bugs)? {
                        return Ok(Conclusion::Explored(findings));
                    }
                    let again = search.conclude()?;
                    if matches!(&again, Conclusion::Explored(alone) if alone.bugs.is_empty()) {
                        self.warn_of_sharing(&describe(&findings.bugs[0].fault));
                    }
                    Ok(again)
                })
            }
            Ok(Conclusion::NotExplored(reason)) if was_shared => self.room.alone(|| {
                let passes_alone = search.passes_in_the_plain_order()?;
                if passes_alone { search.conclude() } else { Ok(Conclusion::NotExplored(reason)) }
            }),
            conclusion => conclusion,
        }
    }

    fn warn_of_sharing(&self, failure: &str) {
        eprintln!(
            "interleavings: warning: {}: it failed beside other tests and passed alone, so they \
             may share a port or a file. The failure was: {failure}",
            self.subject.name(),
        );
    }
}
