//! All the runs of one harness, and then the diagnosis of what failed.

use std::{io, sync::Arc};

use interleavings_core::{
    executor::{Body, Heartbeat, RunRequest, RunResult, Runner, install_hook},
    model::{Choices, Coverage, Schedule, Trace},
    report::{Bug, Findings, Report},
    search::{Frontier, Plan, Search},
};

use super::{
    builder::Harness,
    jobs::Jobs,
    memory::TestMemory,
    regression::{self, Relapse},
    seeds::SeedSource,
    settings::{Budget, Settings},
    tally::Tally,
    watchdog::Watchdog,
};
use crate::isolate::{CallHistory, Unavailable, Worker, WorkerConfig};

struct Campaign<'a> {
    settings: &'a Settings,
    workers: WorkerConfig<'a>,
    /// The calling thread's, and then one for each job.
    heartbeats: &'a [Arc<Heartbeat>],
    budget: Budget,
}

pub(super) fn run(settings: &Settings, body: &dyn Body) -> Result<Findings, Unavailable> {
    install_hook();
    let Settings { ref caller, is_single, .. } = *settings;
    let Harness { jobs, timeout, .. } = settings.harness;
    let mut wake_timeout = TestMemory::with(|memory| *memory.wake_timeout(caller.site, body));
    let earlier = TestMemory::with(|memory| memory.process_results.clone());
    let (spec, history) = (settings.spec(body), &CallHistory::of_this_thread(earlier));
    let workers = WorkerConfig { spec, history, jobs, wake_timeout };
    let heartbeats = &Vec::from_iter((0..=jobs).map(|_| Arc::default()));
    let budget = settings.start_budget();

    let work = || {
        let mut worker = Worker::new(workers, &heartbeats[0])?;
        let findings = Campaign { settings, workers, heartbeats, budget }.run(&mut worker);
        wake_timeout = worker.wake_timeout;
        findings
    };
    let watchdog = Watchdog { caller, heartbeats, budget, timeout, is_single };
    let result = watchdog.watch(|| outside_tokio(&caller.invocation.test, work));
    TestMemory::with(|memory| *memory.wake_timeout(caller.site, body) = wake_timeout);
    result.map_err(Unavailable::thread)?
}

/// A runtime cannot start inside another, and the outer one's budget would stall our tasks.
#[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
fn outside_tokio<T: Send>(test: &str, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    #[cfg(feature = "tokio")]
    if tokio::runtime::Handle::try_current().is_ok() {
        return crate::isolate::on_new_thread(test, work);
    }
    Ok(work())
}

impl Campaign<'_> {
    fn run(&self, worker: &mut Worker<'_>) -> Result<Findings, Unavailable> {
        let settings = self.settings;
        let mut tally = Tally::new(settings);
        let relapses = self.try_regressions(worker)?;
        match &settings.harness.replay {
            Some(schedule) => replay(&schedule.0, worker, &mut tally)?,
            None if settings.harness.search == Search::Exhaustive && !settings.is_single => {
                self.enumerate(worker, &mut tally)?;
            }
            None => self.sample(worker, &mut tally)?,
        }
        // Only now, since the tally's count of runs has numbered the seeded ones.
        for Relapse { seed, plan, result } in relapses {
            tally.add_scripted(seed, plan, result);
        }
        if settings.harness.diagnose {
            tally.diagnose(worker);
        }
        let findings = tally.finish(settings.caller.number);
        if settings.shows_output && !settings.harness.isolation.forks() {
            repeat_for_output(&findings.bugs, worker);
        }
        worker.error.take().map_or(Ok(findings), Err)
    }

    fn try_regressions(&self, worker: &mut Worker<'_>) -> Result<Vec<Relapse>, Unavailable> {
        let Settings { harness, is_single, shard, .. } = self.settings;
        if *is_single || harness.replay.is_some() || shard.index > 0 {
            return Ok(Vec::new());
        }
        // The seeded runs keep half of the time.
        let budget = Budget { time: self.budget.time.map(|time| time / 2), ..self.budget };
        let search = |Schedule(choices): &Schedule| {
            regression::search(choices, worker, || budget.is_out_of_time()).transpose()
        };
        harness.regressions.iter().filter_map(search).collect()
    }

    fn sample(&self, worker: &mut Worker<'_>, tally: &mut Tally) -> Result<(), Unavailable> {
        let Settings { harness, shard, .. } = self.settings;
        let mut source = SeedSource::new(harness.seed, harness.search);
        while let Some(batch) = source.next_batch().filter(|_| self.budget.runs > 0) {
            for run in batch.take_while(|&run| harness.runs.is_none_or(|runs| run < runs)) {
                if tally.runs() > 0 && self.budget.is_out_of_time() {
                    return Ok(());
                }
                let seed = source.seed(run);
                let result = worker
                    .try_run(RunRequest { measures_lengths: true, ..RunRequest::seeded(seed) })?;
                source.learn_from(&result);
                // Every shard makes this run, and one counts it.
                if run % shard.count == shard.index {
                    worker.count(&result);
                    tally.add_seeded(seed, result);
                }
            }
        }
        let seed_of =
            &|nth: u64| source.seed(shard.index.wrapping_add(nth.wrapping_mul(shard.count)));
        let Self { workers, heartbeats, budget, .. } = *self;
        Jobs { workers, heartbeats: &heartbeats[1..], budget, seed_of }.run(worker, tally)
    }

    fn enumerate(&self, worker: &mut Worker<'_>, tally: &mut Tally) -> Result<(), Unavailable> {
        let seed = self.settings.harness.seed;
        let mut frontier = Frontier::new();
        while let Some(prefix) = frontier.next() {
            let is_enough =
                Some(tally.runs()) == self.settings.harness.runs || self.budget.is_out_of_time();
            if is_enough && tally.runs() > 0 {
                break;
            }
            let plan = Plan::Exhaustive(prefix.clone());
            let result = worker.try_run(RunRequest::recorded(seed, plan.clone()))?;
            worker.count(&result);
            frontier.visit(trace_of(&result));
            tally.add_scripted(seed, plan, result);
        }
        tally.summary.coverage = frontier.coverage();
        Ok(())
    }
}

fn replay(
    choices: &Choices,
    worker: &mut Worker<'_>,
    tally: &mut Tally,
) -> Result<(), Unavailable> {
    let (seed, plan) = (choices.data_seed.unwrap_or(0), Plan::Replay(choices.clone()));
    let result = worker.try_run(RunRequest::recorded(seed, plan.clone()))?;
    let trace = trace_of(&result);
    tally.summary.coverage = if !trace.follows(choices) {
        Coverage::Misfit
    } else if trace.is_on_course || choices.last_choice.is_none() {
        Coverage::Replayed
    } else {
        Coverage::Drifted
    };
    tally.add_scripted(seed, plan, result);
    Ok(())
}

fn trace_of(result: &RunResult) -> &Trace {
    result.trace.as_deref().expect("a recorded run has a trace")
}

/// Stable Rust cannot take back what a thread has printed. So the runs that the report shows are
/// made once more, each under a heading, and their output comes last.
fn repeat_for_output(bugs: &[Bug], worker: &mut Worker<'_>) {
    for (number, bug) in (1..).zip(bugs).take(Report::FAILURES_IN_FULL) {
        let is_steady = bug.diagnosis.as_ref().is_some_and(|found| found.divergence.is_none());
        let Some(choices) = bug.choices.clone().filter(|_| is_steady) else { continue };
        let which = if bugs.len() > 1 { format!("failure {number}") } else { "the report".into() };
        println!("---- output of the run in {which} (any above is from other runs) ----");
        worker.run(RunRequest::recorded(choices.data_seed.unwrap_or(0), Plan::Replay(choices)));
    }
}
