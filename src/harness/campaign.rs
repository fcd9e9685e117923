//! Gives a harness's campaign its workers and its watchdog.

use std::{io, sync::Arc, thread};

use interleavings_core::{
    campaign::{Worker as _, Workers},
    executor::{Body, Heartbeat, RunRequest, install_hook},
    report::{Bug, Findings, Report},
    search::Plan,
};

use super::{memory::TestMemory, settings::Settings, watchdog::Watchdog};
use crate::isolate::{CallHistory, Unavailable, Worker, WorkerConfig, thread_builder};

/// What the workers of a campaign's jobs are made from.
struct Crew<'a> {
    config: WorkerConfig<'a>,
    /// There is one heartbeat for each job.
    heartbeats: &'a [Arc<Heartbeat>],
}

impl<'a> Workers for Crew<'a> {
    type Error = Unavailable;
    type Worker = Worker<'a>;

    fn thread(&self) -> thread::Builder {
        thread_builder(self.config.spec.thread_name)
    }

    fn no_thread(error: io::Error) -> Unavailable {
        Unavailable::thread(error)
    }

    fn hire(&self, job: usize) -> Result<Worker<'a>, Unavailable> {
        Worker::new(self.config, &self.heartbeats[job])
    }
}

pub(super) fn run(settings: &Settings, body: &dyn Body) -> Result<Findings, Unavailable> {
    install_hook();
    let Settings { harness, campaign, caller, .. } = settings;
    let mut wake_timeout = TestMemory::with(|memory| *memory.wake_timeout(caller.site, body));
    let earlier = TestMemory::with(|memory| memory.process_results.clone());
    let (spec, history) = (settings.spec(body), &CallHistory::of_this_thread(earlier));
    let config = WorkerConfig { spec, history, jobs: campaign.jobs, wake_timeout };
    // The first heartbeat is the calling thread's.
    let heartbeats = &Vec::from_iter((0..=campaign.jobs).map(|_| Arc::default()));
    let budget = campaign.start_budget();

    let work = || {
        let mut worker = Worker::new(config, &heartbeats[0])?;
        let crew = Crew { config, heartbeats: &heartbeats[1..] };
        let mut findings = campaign.run(budget, &crew, &mut worker, None)?;
        findings.summary.invocation = caller.invocation.clone();
        for choices in findings.bugs.iter_mut().flat_map(|bug| &mut bug.choices) {
            choices.harness = caller.number;
        }
        if settings.shows_output && !harness.isolation.forks() {
            repeat_for_output(&findings.bugs, &mut worker)?;
        }
        wake_timeout = worker.wake_timeout;
        Ok(findings)
    };
    let (timeout, is_single) = (harness.timeout, campaign.is_single);
    let watchdog = Watchdog { caller, heartbeats, budget, timeout, is_single };
    let result = watchdog.watch(|| outside_tokio(&caller.invocation.test, work));
    TestMemory::with(|memory| *memory.wake_timeout(caller.site, body) = wake_timeout);
    result.map_err(Unavailable::thread)?
}

/// Does `work` outside any tokio runtime. A runtime cannot start inside another, and the outer
/// one's budget would stall our tasks.
#[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
fn outside_tokio<T: Send>(test: &str, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    #[cfg(feature = "tokio")]
    if tokio::runtime::Handle::try_current().is_ok() {
        return crate::isolate::on_new_thread(test, work);
    }
    Ok(work())
}

/// Stable Rust cannot take back what a thread has printed. So the runs that the report shows are
/// made once more, each under a heading, and their output comes last.
fn repeat_for_output(bugs: &[Bug], worker: &mut Worker<'_>) -> Result<(), Unavailable> {
    for (number, bug) in (1..).zip(bugs).take(Report::FAILURES_IN_FULL) {
        let is_steady = bug.diagnosis.as_ref().is_some_and(|found| found.divergence.is_none());
        let Some(choices) = bug.choices.clone().filter(|_| is_steady) else { continue };
        let which = if bugs.len() > 1 { format!("failure {number}") } else { "the report".into() };
        println!("---- output of the run in {which} (any above is from other runs) ----");
        let seed = choices.data_seed.unwrap_or(0);
        worker.try_run(RunRequest::recorded(seed, Plan::Replay(choices)))?;
    }
    Ok(())
}
