//! Combines a harness with the environment, into what a campaign does.

use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{Body, RunConfig},
    model::{Coverage, Site},
    report::Summary,
};

use super::{
    builder::Harness,
    caller::Caller,
    command,
    env::{Base, MAX_JOBS, Shard, Single, Variables},
    error::Error,
    stderr::tell_user,
};
use crate::{
    isolate::{RunSpec, is_copy},
    wrap::reach::in_run,
};

const DEFAULT_RUNS: u64 = 100;

pub(super) struct Settings {
    /// As the environment has changed it. With no number of runs, it goes on until the time is up.
    pub harness: Harness,
    pub caller: Caller,
    pub is_seed_random: bool,
    /// `INTLVS` asks for one run, with nothing else going on.
    pub is_single: bool,
    /// The caller will panic with the report, so the test runner will show what the runs printed.
    pub shows_output: bool,
    pub shard: Shard,
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    pub out: Option<PathBuf>,
}

impl Settings {
    pub fn resolve(harness: &Harness, site: Site) -> Result<Self, Error> {
        let obeys_env = !harness.ignores_env && harness.replay.is_none() && !in_run();
        let caller = Caller::identify(site, obeys_env);
        let mut env = if obeys_env { Variables::read()? } else { Variables::default() };
        check(harness)?;
        let single = env.single.take().filter(|single| reaches(single, &caller));
        let is_single = single.is_some();
        if is_single {
            env = Variables { out: env.out, ..Variables::default() };
        }
        // A copy of the test only passes through its earlier harnesses, so there `INTLV_TIME` may
        // cut their runs short, but adds none.
        let runs_in_code = harness.runs.or(harness.time_budget.is_none().then_some(DEFAULT_RUNS));
        let runs_in_code = runs_in_code.filter(|_| env.time.is_none() || is_copy());
        let mut harness = Harness {
            runs: env.runs.or(runs_in_code),
            seed: match env.base {
                Some(Base::Seed(seed)) => seed,
                // Small, so that it is easy to read and is never a reserved seed.
                Some(Base::Random) => RandomState::new().hash_one(()) >> 33,
                None => harness.seed,
            },
            jobs: env.jobs.unwrap_or(harness.jobs),
            time_budget: env.time.or(harness.time_budget),
            deny_warnings: env.deny_warnings.unwrap_or(harness.deny_warnings),
            diagnose: harness.diagnose && !is_single,
            ..harness.clone()
        };
        if obeys_env {
            command::apply_options(&mut harness);
        }
        match single {
            Some(Single::Seed(seed)) => (harness.runs, harness.seed) = (Some(1), seed),
            Some(Single::Schedule(schedule)) => harness.replay = Some(schedule),
            None => {}
        }
        let is_seed_random = matches!(env.base, Some(Base::Random));
        let shard = env.shard.unwrap_or(Shard { index: 0, count: 1 });
        Ok(Self {
            harness,
            caller,
            is_seed_random,
            is_single,
            shows_output: false,
            shard,
            out: env.out,
        })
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
            host: harness.host,
            shows_panics: self.is_single,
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
        let conditions = summary.conditions.never_true();
        let is_replay = self.is_single || self.harness.replay.is_some();
        // A copy of the test may have had time for fewer runs than the test made.
        let is_hurried = is_copy() && self.harness.time_budget.is_some();
        let has_all_runs = !is_replay && !is_hurried && self.shard.count == 1;
        if summary.failed > 0 {
            Ok(())
        } else if summary.coverage == Coverage::Misfit {
            Err(Error::ScheduleDoesNotFit)
        } else if has_all_runs && !conditions.is_empty() {
            Err(Error::NeverTrue { conditions, runs: summary.runs })
        } else {
            Ok(())
        }
    }

    pub fn start_budget(&self) -> Budget {
        let runs = self.harness.runs.unwrap_or(u64::MAX).saturating_sub(self.shard.index);
        let (runs, time) = (runs.div_ceil(self.shard.count), self.harness.time_budget);
        Budget { started: Instant::now(), runs, time }
    }
}

/// When a campaign stops.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub started: Instant,
    /// How many runs fall to this shard.
    pub runs: u64,
    pub time: Option<Duration>,
}

impl Budget {
    pub fn is_out_of_time(&self) -> bool {
        self.time.is_some_and(|time| self.started.elapsed() >= time)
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
