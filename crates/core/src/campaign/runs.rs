//! Makes a campaign's runs, and then diagnoses what failed.

use std::time::Instant;

use super::{
    aimed_runs::AimedRuns,
    jobs::Jobs,
    regression::{Relapse, search_near},
    seeds::SeedSource,
    settings::{Budget, Campaign},
    tally::Tally,
    workers::{Loan, Worker, Workers},
};
use crate::{
    executor::{RunRequest, RunResult},
    model::{Choices, Schedule, Trace},
    report::Findings,
    search::{Aimer, Frontier, Plan, Search},
};

impl Campaign {
    /// Makes the runs with `worker`, and with more from `workers` if there are several jobs.
    /// With an `aimer`, each run is aimed by what the earlier ones have shown.
    ///
    /// The caller must add the test's name and its replay command to the findings.
    pub fn run<W: Workers>(
        &self,
        budget: Budget,
        workers: &W,
        worker: &mut W::Worker,
        aimer: Option<&mut Aimer>,
    ) -> Result<Findings, W::Error> {
        let mut tally = Tally::default();
        tally.summary.random_base = self.is_seed_random.then_some(self.seed);
        let relapses = self.try_regressions(budget, worker)?;
        match (&self.replay, aimer) {
            (Some(schedule), _) => replay(&schedule.0, worker, &mut tally)?,
            (None, Some(aimer)) => {
                let runs = AimedRuns { campaign: self, budget, aimer, tally: &mut tally };
                runs.make(workers, worker)?;
            }
            (None, None) if self.search == Search::Exhaustive && !self.is_single => {
                self.enumerate(budget, worker, &mut tally)?;
            }
            (None, None) => self.sample(budget, workers, worker, &mut tally)?,
        }
        // The failures of old schedules are added last, since the tally's count of runs numbers the
        // seeded ones.
        for Relapse { seed, plan, result } in relapses {
            tally.add_scripted(seed, plan, result);
        }
        if self.diagnose && !worker.is_called_off() {
            let deadline = self.time_for_diagnosis.map(|time| Instant::now() + time);
            worker.begin_diagnosis();
            Loan::during(worker, deadline, |runner| tally.diagnose(runner))?;
        }
        Ok(tally.finish())
    }

    fn try_regressions<W: Worker>(
        &self,
        budget: Budget,
        worker: &mut W,
    ) -> Result<Vec<Relapse>, W::Error> {
        if self.is_replay() || self.shard.index > 0 {
            return Ok(Vec::new());
        }
        // The seeded runs keep half of the time.
        let budget = Budget { time: budget.time.map(|time| time / 2), ..budget };
        let search = |Schedule(choices): &Schedule| {
            search_near(choices, worker, || budget.is_out_of_time()).transpose()
        };
        self.regressions.iter().filter_map(search).collect()
    }

    fn sample<W: Workers>(
        &self,
        budget: Budget,
        workers: &W,
        worker: &mut W::Worker,
        tally: &mut Tally,
    ) -> Result<(), W::Error> {
        let shard = self.shard;
        let mut source = SeedSource::new(self.seed, self.search);
        while let Some(batch) = source.next_batch().filter(|_| budget.runs > 0) {
            for run in batch.take_while(|&run| self.runs.is_none_or(|runs| run < runs)) {
                if tally.runs() >= self.least_runs && budget.is_out_of_time()
                    || worker.is_called_off()
                {
                    return Ok(());
                }
                let seed = source.seed(run);
                let mut result = worker
                    .try_run(RunRequest { measures_lengths: true, ..RunRequest::seeded(seed) })?;
                source.learn_from(&result);
                // Every shard makes this run, and one counts it.
                if run % shard.count == shard.index {
                    worker.count(&result);
                    tally.add_seeded(seed, &Plan::Seeded, &mut result);
                }
            }
        }
        let seed_of =
            &|nth: u64| source.seed(shard.index.wrapping_add(nth.wrapping_mul(shard.count)));
        Jobs { workers, count: self.jobs, budget, seed_of }.run(worker, tally)
    }

    fn enumerate<W: Worker>(
        &self,
        budget: Budget,
        worker: &mut W,
        tally: &mut Tally,
    ) -> Result<(), W::Error> {
        let mut frontier = Frontier::new();
        while let Some(prefix) = frontier.next() {
            let is_enough = Some(tally.runs()) == self.runs || budget.is_out_of_time();
            if is_enough && tally.runs() > 0 {
                break;
            }
            let plan = Plan::Exhaustive(prefix.clone());
            let result = worker.try_run(RunRequest::recorded(self.seed, plan.clone()))?;
            worker.count(&result);
            frontier.visit(trace_of(&result));
            tally.add_scripted(self.seed, plan, result);
        }
        tally.summary.coverage = frontier.coverage();
        Ok(())
    }
}

fn replay<W: Worker>(choices: &Choices, worker: &mut W, tally: &mut Tally) -> Result<(), W::Error> {
    let (seed, plan) = (choices.data_seed.unwrap_or(0), Plan::Replay(choices.clone()));
    let result = worker.try_run(RunRequest::recorded(seed, plan.clone()))?;
    tally.summary.coverage = trace_of(&result).fit_to(choices);
    tally.add_scripted(seed, plan, result);
    Ok(())
}

fn trace_of(result: &RunResult) -> &Trace {
    result.trace.as_deref().expect("a recorded run has a trace")
}
