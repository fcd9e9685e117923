//! Combines a harness with the environment, into what a campaign does.

use std::time::Duration;

use interleavings_core::{
    campaign::{Campaign, MAX_JOBS, MissedAim, Single, Variables},
    executor::{Body, RunConfig},
    model::Site,
    report::Summary,
};

use super::{builder::Harness, caller::Caller, command, error::Error, stderr::tell_user};
use crate::{
    isolate::{RunSpec, is_copy},
    wrap::reach::in_run,
};

const DEFAULT_RUNS: u64 = 100;

pub(super) struct Settings {
    /// The settings of each run. Those of the runs as a whole are read from `campaign`.
    pub harness: Harness,
    /// Which runs are made, as the environment has changed that.
    pub campaign: Campaign,
    pub caller: Caller,
    /// The caller will panic with the report, so the test runner will show what the runs printed.
    pub shows_output: bool,
}

impl Settings {
    pub fn resolve(harness: &Harness, site: Site) -> Result<Self, Error> {
        let obeys_env = !harness.ignores_env && harness.replay.is_none() && !in_run();
        let caller = Caller::identify(site, obeys_env);
        let mut variables = if obeys_env {
            Variables::read().map_err(Error::variable)?
        } else {
            Variables::default()
        };
        check(harness)?;
        variables.single.take_if(|single| !reaches(single, &caller));
        let in_code = campaign_of(harness);
        let runs_in_code = in_code.runs;
        let mut campaign = in_code.obeying(variables);
        // A copy of the test only passes through its earlier harnesses, so there `INTLV_TIME` may
        // cut their runs short, but adds none.
        if is_copy() {
            campaign.runs = campaign.runs.or(runs_in_code);
        }
        let mut harness = harness.clone();
        if obeys_env {
            command::apply_options(&mut harness);
        }
        Ok(Self { harness, campaign, caller, shows_output: false })
    }

    pub fn spec<'a>(&'a self, body: &'a dyn Body) -> RunSpec<'a> {
        let Self { harness, caller, .. } = self;
        let config = RunConfig {
            site: caller.site,
            search: harness.search,
            max_steps: harness.max_steps,
            allow_task_panics: harness.allow_task_panics,
            strict_wakers: harness.strict_wakers,
            latency: harness.latency,
            faults: Default::default(),
            host: harness.host,
            shows_panics: self.campaign.is_single,
            kind: harness.kind,
        };
        let thread_name = caller.thread_name.as_ref().unwrap_or(&caller.invocation.test);
        RunSpec {
            body,
            config,
            isolation: harness.isolation,
            thread_name,
            timeout: harness.timeout,
        }
    }

    /// Runs that all passed may yet have missed what they were made for.
    pub fn check_pass(&self, summary: &Summary) -> Result<(), Error> {
        // A copy of the test may have had time for fewer runs than the test made.
        let is_hurried = is_copy() && self.campaign.time.is_some();
        match self.campaign.check_pass(summary) {
            Err(MissedAim::NeverTrue { .. }) if is_hurried => Ok(()),
            checked => checked.map_err(Error::missed),
        }
    }
}

fn campaign_of(harness: &Harness) -> Campaign {
    Campaign {
        runs: harness.runs.or(harness.time_budget.is_none().then_some(DEFAULT_RUNS)),
        time: harness.time_budget,
        seed: harness.seed,
        search: harness.search,
        jobs: harness.jobs,
        replay: harness.replay.clone(),
        regressions: harness.regressions.clone(),
        diagnose: harness.diagnose,
        deny_warnings: harness.deny_warnings,
        ..Campaign::default()
    }
}

/// A schedule is for the harness that printed it. The test's other harnesses run as usual.
fn reaches(single: &Single, caller: &Caller) -> bool {
    let Single::Schedule(schedule) = single else { return true };
    match (schedule.0.harness, caller.number) {
        (Some(wanted), Some(number)) if wanted != number => {
            let test = &caller.invocation.test;
            tell_user(&format!(
                "{test}: the schedule in INTLVS is for harness {wanted} of its test, so harness \
                 {number} runs as usual"
            ));
            false
        }
        _ => true,
    }
}

fn check(harness: &Harness) -> Result<(), Error> {
    let refuse = |name, value: &dyn std::fmt::Debug, reason: &str| {
        Err(Error::Setting { name, value: format!("{value:?}"), reason: reason.to_owned() })
    };
    match harness {
        Harness { runs: Some(0), .. } => refuse("runs", &0, "it must be at least 1"),
        Harness { max_steps: 0, .. } => refuse("max_steps", &0, "it must be at least 1"),
        Harness { jobs, .. } if !(1..=MAX_JOBS).contains(jobs) => {
            refuse("jobs", jobs, &format!("it must be from 1 to {MAX_JOBS}"))
        }
        Harness { timeout: zero @ Duration::ZERO, .. } => {
            refuse("timeout", zero, "it must be more than no time")
        }
        Harness { time_budget: Some(zero @ Duration::ZERO), .. } => {
            refuse("time_budget", zero, "it must be more than no time")
        }
        _ => Ok(()),
    }
}
