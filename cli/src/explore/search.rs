//! Decides how far to search one test, and which of its failures to believe.

use std::time::{Duration, Instant};

use interleavings_core::{
    campaign::{Campaign, Loan, Pilots, Worker as _, make_pilot_runs},
    executor::RunRequest,
    model::{FailureKind, Fault, excerpt},
    report::{Bug, Findings},
};

use super::{
    judge::was_asleep,
    server::Obstacle,
    settings::Settings,
    subject::Subject,
    worker::{Crew, Worker},
};

/// A test gets this many runs if they all have one order, or if every order fails.
const FEW_RUNS: u64 = 10;
/// How many seeds are tried, and for how long, on a test that fails in the plain order.
const PROBES: u64 = 48;
const TIME_FOR_PROBES: Duration = Duration::from_secs(3);
/// A run that meets a limit has hung only if that is so many times what the plain run took.
const HANG_RATIO: u32 = 50;
/// How many of a test's failures are repeated with no other test running.
const FAILURES_REPEATED: usize = 5;
/// How much of a message goes into a reason.
pub const LONGEST_REASON: usize = 200;

const PASSES_ONLY_ONCE: &str =
    "it soon stops passing, so it may leave a file or other state behind";

/// What the ordinary run has shown, which decides what a failure in every order means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prior {
    /// It passed, so such a failure is the engine's doing.
    Passed,
    /// It failed, or proved nothing, so such a failure is the test's own.
    NotPassed,
    /// It seemed to be stuck, so even a run that only meets the limit on steps has hung.
    Stuck,
}

/// What a search comes to.
pub enum Conclusion {
    /// The runs were made, and found this.
    Explored(Box<Findings>),
    /// The runs prove nothing, for this reason.
    NotExplored(String),
}

/// The controlled runs of one test.
pub struct Search<'a> {
    settings: &'a Settings,
    prior: Prior,
    run_limit: Duration,
    worker: Worker<'a>,
}

impl<'a> Search<'a> {
    /// Starts no process yet.
    pub fn new(subject: Subject<'a>, settings: &'a Settings, prior: Prior) -> Self {
        let worker = Crew::new(subject, settings.rules).worker();
        Self { settings, prior, run_limit: subject.program.options.run_limit, worker }
    }

    /// Makes the pilot runs, and then the runs that count.
    pub fn conclude(&mut self) -> Result<Conclusion, Obstacle> {
        let pilots = self.make_pilots()?;
        // A replay is made whatever the plain order does.
        if self.settings.campaign.is_single {
            return Ok(Conclusion::Explored(self.run(&self.settings.campaign)?.into()));
        }
        if let Some(fault) = &pilots.plain.fault {
            let is_hang = self.prior == Prior::Stuck && fault.is_hang();
            if fault.is_unfinished() && !is_hang {
                return Ok(Conclusion::NotExplored(self.too_long(fault)));
            }
            if !self.passes_in_another_order()? {
                return self.conclude_broken(fault);
            }
        }
        let mut findings = self.search(&pilots)?;
        if let Some(unfinished) = self.leave_out_slow_runs(&mut findings, &pilots)
            && findings.summary.runs == 0
        {
            return Ok(Conclusion::NotExplored(self.too_long(&unfinished)));
        }
        let Findings { summary, bugs } = &findings;
        let none_passed = !bugs.is_empty() && summary.failed == summary.runs;
        let has_passed = self.prior == Prior::Passed && pilots.plain.fault.is_none();
        if none_passed && has_passed && !self.passes_in_the_plain_order()? {
            return Ok(Conclusion::NotExplored(PASSES_ONLY_ONCE.to_owned()));
        }
        Ok(Conclusion::Explored(findings.into()))
    }

    /// Whether the first run of each of the first few `bugs` fails in the same way again.
    pub fn all_repeat(&mut self, bugs: &[Bug]) -> Result<bool, Obstacle> {
        for bug in bugs.iter().take(FAILURES_REPEATED) {
            let Some(&seed) = bug.seeds.first() else { continue };
            let again = self.worker.try_run(RunRequest::seeded(seed))?.fault;
            if again.is_none_or(|fault| fault.key != bug.fault.key) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the test passes in the plain order now.
    pub fn passes_in_the_plain_order(&mut self) -> Result<bool, Obstacle> {
        Ok(self.make_pilots()?.plain.fault.is_none())
    }

    /// What the test printed in the last run.
    pub fn last_printed(&self) -> &str {
        &self.worker.last_printed
    }

    fn make_pilots(&mut self) -> Result<Pilots, Obstacle> {
        let pilots = Loan::during(&mut self.worker, None, |runner| {
            make_pilot_runs(&mut |request| runner.run(request))
        })?;
        self.worker.crew.briefing = Some(pilots.briefing.clone());
        Ok(pilots)
    }

    /// Whether one of the first few seeds passes. If so, failing in the plain order is a race.
    fn passes_in_another_order(&mut self) -> Result<bool, Obstacle> {
        let started = Instant::now();
        for seed in (0..PROBES).take_while(|_| started.elapsed() < TIME_FOR_PROBES) {
            if self.worker.try_run(RunRequest::seeded(seed))?.fault.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Concludes on a test that has failed in every order so far, first of all with `fault`.
    fn conclude_broken(&mut self, fault: &Fault) -> Result<Conclusion, Obstacle> {
        if self.prior == Prior::Passed {
            let reason = format!("it fails in every order tried: {}", describe(fault));
            return Ok(Conclusion::NotExplored(reason));
        }
        let mut campaign = self.settings.campaign.clone();
        if !self.settings.is_exact {
            campaign.runs = Some(FEW_RUNS * campaign.shard.count);
        }
        Ok(Conclusion::Explored(self.run(&campaign)?.into()))
    }

    fn search(&mut self, pilots: &Pilots) -> Result<Findings, Obstacle> {
        let Settings { campaign, is_exact, .. } = self.settings;
        let has_choices = pilots.plain.observed.as_ref().is_none_or(|seen| seen.has_choices);
        if !has_choices && !is_exact {
            // Only the test's data can bring out another order.
            let findings = self.run(&Campaign { runs: Some(FEW_RUNS), ..campaign.clone() })?;
            if findings.summary.distinct_orders <= 1 || findings.summary.failed > 0 {
                return Ok(findings);
            }
        }
        self.run(campaign)
    }

    fn run(&mut self, campaign: &Campaign) -> Result<Findings, Obstacle> {
        campaign.run(campaign.start_budget(), &self.worker.crew.clone(), &mut self.worker)
    }

    /// Uncounts the runs that met a limit without having hung, and gives the fault of one.
    fn leave_out_slow_runs(&self, findings: &mut Findings, pilots: &Pilots) -> Option<Fault> {
        let few_steps = self.settings.rules.max_steps / u64::from(HANG_RATIO);
        let is_only_slow = |bug: &mut Bug| match bug.fault.key.kind {
            FailureKind::Timeout => {
                was_asleep(&bug.fault) || pilots.time > self.run_limit / HANG_RATIO
            }
            FailureKind::StepLimit => self.prior != Prior::Stuck && pilots.plain.steps > few_steps,
            _ => false,
        };
        let (summary, mut last) = (&mut findings.summary, None);
        for bug in findings.bugs.extract_if(.., is_only_slow) {
            summary.runs -= bug.count;
            summary.failed -= bug.count;
            summary.failing_seeds.retain(|seed| !bug.seeds.contains(seed));
            last = Some(bug.fault);
        }
        summary.distinct_orders = summary.distinct_orders.min(summary.runs);
        last
    }

    fn too_long(&self, fault: &Fault) -> String {
        if fault.key.kind == FailureKind::StepLimit {
            return format!("one run takes more than {} steps", self.settings.rules.max_steps);
        }
        let limit = humantime::format_duration(self.run_limit);
        format!("one run takes more than {limit}, a limit that a longer --time raises")
    }
}

/// The fault in one short line.
pub fn describe(fault: &Fault) -> String {
    excerpt(&format!("{}: {}", fault.title(), fault.message), LONGEST_REASON)
}
