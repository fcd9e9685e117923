//! Combines a harness with the environment, into what a campaign does.

use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    time::Duration,
};

use super::{
    Caller, Error, Harness, Isolation,
    env::{Base, Shard, Single, Variables},
    tell_user,
};
use crate::{
    executor::RunConfig,
    model::{Choices, Site},
};

pub(super) const MAX_JOBS: usize = 1_024;
const DEFAULT_RUNS: u64 = 100;

pub(super) struct Settings {
    pub caller: Caller,
    pub config: RunConfig,
    /// `None` goes on until the time is up.
    pub runs: Option<u64>,
    pub first_seed: u64,
    pub is_seed_random: bool,
    /// `INTLVS` asks for one run, with nothing else going on.
    pub is_single: bool,
    pub replay: Option<Choices>,
    pub jobs: usize,
    pub time_budget: Option<Duration>,
    pub shard: Shard,
    pub diagnose: bool,
    pub isolation: Isolation,
    pub timeout: Duration,
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    pub out: Option<PathBuf>,
}

impl Settings {
    pub fn resolve(harness: &Harness, mut env: Variables, caller: Caller) -> Result<Self, Error> {
        check(harness)?;
        let single = env.single.take().filter(|single| reaches(single, &caller));
        if single.is_some() {
            env = Variables { out: env.out, ..Variables::default() };
        }
        let time_budget = env.time.or(harness.time_budget);
        let runs_in_code = harness.runs.filter(|_| env.time.is_none());
        let mut settings = Self {
            config: harness.config(caller.site, single.is_some()),
            caller,
            runs: env.runs.or(runs_in_code).or(time_budget.is_none().then_some(DEFAULT_RUNS)),
            first_seed: match env.base {
                Some(Base::Seed(seed)) => seed,
                // Small, so that it is easy to read and is never a reserved seed.
                Some(Base::Random) => RandomState::new().hash_one(()) >> 33,
                None => harness.seed,
            },
            is_seed_random: matches!(env.base, Some(Base::Random)),
            is_single: single.is_some(),
            replay: harness.replay.clone().map(|schedule| schedule.0),
            jobs: env.jobs.unwrap_or(harness.jobs),
            time_budget,
            shard: env.shard.unwrap_or(Shard { index: 0, count: 1 }),
            diagnose: harness.diagnose && single.is_none(),
            isolation: harness.isolation,
            timeout: harness.timeout,
            out: env.out,
        };
        match single {
            Some(Single::Seed(seed)) => (settings.runs, settings.first_seed) = (Some(1), seed),
            Some(Single::Schedule(schedule)) => settings.replay = Some(schedule.0),
            None => {}
        }
        Ok(settings)
    }
}

impl Harness {
    pub(super) fn config(&self, site: Site, shows_panics: bool) -> RunConfig {
        RunConfig {
            site,
            search: self.search,
            max_steps: self.max_steps,
            allow_task_panics: self.allow_task_panics,
            strict_wakers: self.strict_wakers,
            latency: self.latency,
            #[cfg(feature = "tokio")]
            tokio: self.tokio,
            shows_panics,
        }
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
