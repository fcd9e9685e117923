//! All the runs of one harness, and then the diagnosis of what failed.

use std::{sync::Arc, time::Instant};

use super::{Error, Settings, jobs, monitor, tally::Tally, worker::Worker};
use crate::{
    diagnose::diagnose,
    executor::{Body, Heartbeat, RunRequest, RunResult, Runner, install_hook},
    model::{Choices, Coverage, FailureKind, Trace},
    report::Findings,
    strategy::{Frontier, Lengths, Plan, Search, Seeds},
};

pub(super) struct Campaign<'a> {
    pub settings: &'a Settings,
    pub body: &'a dyn Body,
    /// The calling thread's, and then one for each job.
    pub heartbeats: Vec<Arc<Heartbeat>>,
    pub started: Instant,
}

pub(super) fn run(settings: &Settings, body: &dyn Body) -> Result<Findings, Error> {
    install_hook();
    let heartbeats = (0..=settings.jobs).map(|_| Arc::default()).collect();
    let campaign = Campaign { settings, body, heartbeats, started: Instant::now() };
    monitor::watch(&campaign, || {
        // A runtime cannot start inside another, and the outer one's budget would stall our tasks.
        #[cfg(feature = "tokio")]
        if tokio::runtime::Handle::try_current().is_ok() {
            return super::worker::on_new_thread(&settings.caller.invocation.test, || {
                campaign.run()
            });
        }
        campaign.run()
    })
}

impl Campaign<'_> {
    fn run(&self) -> Result<Findings, Error> {
        let settings = self.settings;
        let mut worker = Worker::new(self, 0)?;
        let mut tally = Tally::new(settings);
        match &settings.replay {
            Some(choices) => replay(choices, &mut worker, &mut tally),
            None if settings.config.search == Search::Exhaustive && !settings.is_single => {
                self.enumerate(&mut worker, &mut tally);
            }
            None => self.sample(&mut worker, &mut tally)?,
        }
        let passing_seed = tally.passing_seed;
        for (bug, origin) in tally.bugs_mut() {
            // Each repeat of a timeout would take the whole time again.
            if settings.diagnose && bug.fault.key.kind != FailureKind::Timeout {
                diagnose(&mut worker, bug, origin, passing_seed);
            }
            bug.choices.iter_mut().for_each(|choices| choices.harness = settings.caller.number);
        }
        Ok(tally.finish())
    }

    #[inline]
    pub fn is_out_of_time(&self) -> bool {
        self.settings.time_budget.is_some_and(|budget| self.started.elapsed() >= budget)
    }

    /// How many runs fall to this shard.
    pub fn share(&self) -> u64 {
        let Settings { runs, shard, .. } = self.settings;
        runs.unwrap_or(u64::MAX).saturating_sub(shard.index).div_ceil(shard.count)
    }

    fn sample(&self, worker: &mut Worker<'_>, tally: &mut Tally) -> Result<(), Error> {
        let Settings { first_seed, shard, runs, config, .. } = self.settings;
        let mut seeds =
            Seeds { first: *first_seed, search: config.search, lengths: Lengths::default() };
        // Every shard makes the pilot runs, so that all pick the same seeds. One counts each.
        let pilots = if config.search == Search::Portfolio { Seeds::PILOTS } else { 1 };
        for run in 0..pilots.min(runs.unwrap_or(u64::MAX)).min(self.share().saturating_mul(pilots))
        {
            if tally.runs() > 0 && self.is_out_of_time() {
                return Ok(());
            }
            let seed = seeds.nth(run);
            let result =
                worker.run(RunRequest { measures_lengths: true, ..RunRequest::seeded(seed) });
            seeds.lengths = seeds.lengths.longest(result.lengths);
            if run % shard.count == shard.index {
                worker.count(&result);
                tally.add_seeded(seed, result);
            }
        }
        let seed_of = |nth: u64| seeds.nth(shard.index.wrapping_add(nth.wrapping_mul(shard.count)));
        jobs::run(self, worker, tally.runs()..self.share(), &seed_of, tally)
    }

    fn enumerate(&self, worker: &mut Worker<'_>, tally: &mut Tally) {
        let seed = self.settings.first_seed;
        let mut frontier = Frontier::new();
        while let Some(prefix) = frontier.next() {
            let is_enough = Some(tally.runs()) == self.settings.runs || self.is_out_of_time();
            if is_enough && tally.runs() > 0 {
                break;
            }
            let plan = Plan::Exhaustive(prefix.clone());
            let result = worker.run(RunRequest::recorded(seed, plan.clone()));
            worker.count(&result);
            frontier.visit(trace_of(&result));
            tally.add_scripted(seed, plan, result);
        }
        tally.summary.coverage = frontier.coverage();
    }
}

fn replay(choices: &Choices, worker: &mut Worker<'_>, tally: &mut Tally) {
    let (seed, plan) = (choices.data_seed.unwrap_or(0), Plan::Replay(choices.clone()));
    let result = worker.run(RunRequest::recorded(seed, plan.clone()));
    let trace = trace_of(&result);
    tally.summary.coverage = if !trace.follows(choices) {
        Coverage::Misfit
    } else if trace.is_on_course || choices.last_choice.is_none() {
        Coverage::Replayed
    } else {
        Coverage::Drifted
    };
    tally.add_scripted(seed, plan, result);
}

fn trace_of(result: &RunResult) -> &Trace {
    result.trace.as_deref().expect("a recorded run has a trace")
}
