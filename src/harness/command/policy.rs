//! Decides how far to explore one `#[tokio::test]`, and which failures to believe.

use std::{mem, time::Duration};

use super::{
    baseline::{Baseline, is_unfinished},
    turns::{Activity, Turn},
};
use crate::{
    executor::{Body, RunRequest, Runner, TokioTest},
    harness::{
        builder::Harness, campaign, command_env::CommandOptions, env::Variables, error::Error,
        settings::Settings, stderr::tell_user,
    },
    isolate::{Isolation, Unavailable},
    model::{FailureKind, Fault, Site, excerpt},
    report::{Bug, Findings},
};

const RUNS: u64 = 1_000;
const TIME: Duration = Duration::from_secs(3);
/// For a test whose plain run had no choice to make. Only its data can bring out another order.
const RUNS_WITH_ONE_ORDER: u64 = 10;
/// However slow the test is.
const LEAST_RUNS: u64 = 2;
const TIME_FOR_DIAGNOSIS: Duration = Duration::from_secs(20);
/// A run that meets a limit has hung only if that is so many times what the plain run took.
const HANG_RATIO: u32 = 50;
/// How many of a test's failures are repeated with no other test running.
const FAILURES_REPEATED: usize = 5;
const LONGEST_REASON: usize = 200;

pub(super) enum Conclusion {
    Explored(Box<Findings>),
    /// It must run the ordinary way, for this reason.
    CannotHost(String),
    /// It passed once, and no later run can, not even an ordinary one.
    PassesOnlyOnce,
}

pub(super) struct Policy<'a> {
    pub settings: Settings,
    body: &'a dyn Body,
    /// The user has asked for a number of runs.
    is_exact: bool,
}

impl<'a> Policy<'a> {
    pub fn new(
        options: &CommandOptions,
        site: Site,
        tokio: TokioTest,
        body: &'a dyn Body,
    ) -> Result<Self, Error> {
        let is_exact = Variables::read()?.runs.is_some();
        let mut harness = Harness::new().tokio().runs(RUNS);
        harness.time_budget = (!is_exact).then_some(TIME);
        harness = match cfg!(target_os = "linux") {
            true => harness.isolation(Isolation::Process).timeout(options.run_limit),
            false => harness.isolation(Isolation::Thread),
        };
        let settings = Settings {
            tokio_test: Some(tokio),
            least_runs: LEAST_RUNS,
            time_for_diagnosis: Some(TIME_FOR_DIAGNOSIS),
            ..Settings::resolve(&harness, site)?
        };
        Ok(Self { settings, body, is_exact })
    }

    pub fn conclude(&mut self) -> Conclusion {
        self.explore_among_others().unwrap_or_else(|problem| {
            let (Unavailable::Process(reason) | Unavailable::Thread(reason)) = problem;
            let reason = excerpt(&reason, LONGEST_REASON);
            Conclusion::CannotHost(format!("its runs cannot be isolated: {reason}"))
        })
    }

    fn explore_among_others(&mut self) -> Result<Conclusion, Unavailable> {
        let turn = Turn::wait_for(Activity::Exploring);
        let conclusion = self.explore()?;
        let bugs = match &conclusion {
            Conclusion::Explored(findings) if findings.bugs.is_empty() => return Ok(conclusion),
            Conclusion::Explored(findings) => &findings.bugs[..],
            _ => &[],
        };
        if !turn.was_shared() {
            return Ok(conclusion);
        }
        drop(turn);
        let _turn = Turn::wait_for(Activity::Alone);
        if bugs.is_empty() {
            let passes_alone = self.measure()?.fault.is_none();
            return if passes_alone { self.explore() } else { Ok(conclusion) };
        }
        if self.all_repeat(bugs)? {
            return Ok(conclusion);
        }
        let again = self.explore()?;
        if matches!(&again, Conclusion::Explored(findings) if findings.bugs.is_empty()) {
            tell_user(&format!(
                "warning: {}: it failed beside other tests and passed alone, so they may share a \
                 port or a file. The failure was: {}",
                self.settings.caller.invocation.test,
                describe(&bugs[0].fault),
            ));
        }
        Ok(again)
    }

    fn explore(&mut self) -> Result<Conclusion, Unavailable> {
        let baseline = self.measure()?;
        // A replay is made whatever the plain order does.
        if let Some(fault) = baseline.fault.as_ref().filter(|_| !self.settings.is_single) {
            if is_unfinished(fault) {
                return Ok(Conclusion::CannotHost(self.too_long(fault)));
            }
            if !self.with_runner(|runner| baseline.passes_in_another_order(runner))? {
                let reason = format!("it fails in every order tried: {}", describe(fault));
                return Ok(Conclusion::CannotHost(reason));
            }
        }
        let learned = baseline.clone();
        self.settings.amend = Some(Box::new(move |request| learned.amend(request)));
        let mut findings = self.search(&baseline)?;
        if self.settings.is_single {
            return Ok(Conclusion::Explored(Box::new(findings)));
        }
        if let Some(unfinished) = self.leave_out_slow_runs(&mut findings, &baseline)
            && findings.summary.runs == 0
        {
            return Ok(Conclusion::CannotHost(self.too_long(&unfinished)));
        }
        let none_passed =
            !findings.bugs.is_empty() && findings.summary.failed == findings.summary.runs;
        if none_passed && baseline.fault.is_none() && self.measure()?.fault.is_some() {
            return Ok(Conclusion::PassesOnlyOnce);
        }
        Ok(Conclusion::Explored(Box::new(findings)))
    }

    fn measure(&mut self) -> Result<Baseline, Unavailable> {
        self.settings.amend = None;
        // Or else a replay would print this run's output before its own.
        let is_single = mem::take(&mut self.settings.is_single);
        let baseline = self.with_runner(Baseline::measure);
        self.settings.is_single = is_single;
        baseline
    }

    fn with_runner<T: Send>(
        &self,
        work: impl FnOnce(&mut dyn Runner) -> T + Send,
    ) -> Result<T, Unavailable> {
        campaign::with_runner(&self.settings, self.body, work)
    }

    fn search(&mut self, baseline: &Baseline) -> Result<Findings, Unavailable> {
        if !(baseline.has_choices || self.is_exact || self.settings.is_single) {
            let runs = self.settings.harness.runs.replace(RUNS_WITH_ONE_ORDER);
            let findings = campaign::run(&self.settings, self.body);
            self.settings.harness.runs = runs;
            let findings = findings?;
            if findings.summary.distinct_orders <= 1 || findings.summary.failed > 0 {
                return Ok(findings);
            }
        }
        campaign::run(&self.settings, self.body)
    }

    /// Uncounts the runs that met a limit that the plain run came near, and gives one's fault.
    fn leave_out_slow_runs(&self, findings: &mut Findings, baseline: &Baseline) -> Option<Fault> {
        let Harness { timeout, max_steps, .. } = self.settings.harness;
        let is_only_slow = |bug: &mut Bug| match bug.fault.key.kind {
            FailureKind::Timeout => baseline.time > timeout / HANG_RATIO,
            FailureKind::StepLimit => baseline.steps > max_steps / u64::from(HANG_RATIO),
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

    fn all_repeat(&self, bugs: &[Bug]) -> Result<bool, Unavailable> {
        self.with_runner(|runner| {
            bugs.iter().take(FAILURES_REPEATED).all(|bug| {
                bug.seeds.first().is_none_or(|&seed| {
                    let again = runner.run(RunRequest::seeded(seed)).fault;
                    again.is_some_and(|fault| fault.key == bug.fault.key)
                })
            })
        })
    }

    fn too_long(&self, fault: &Fault) -> String {
        let Harness { timeout, max_steps, .. } = self.settings.harness;
        if fault.key.kind == FailureKind::StepLimit {
            return format!("one run takes more than {max_steps} steps");
        }
        let limit = humantime::format_duration(timeout);
        format!("one run takes more than {limit}, a limit that a longer --time raises")
    }
}

fn describe(fault: &Fault) -> String {
    excerpt(&format!("{}: {}", fault.title(), fault.message), LONGEST_REASON)
}
