//! Shares seeded runs among threads. Their results are tallied in run order, so the report is the
//! same with any number of jobs.

use std::{
    ops::Range,
    panic::resume_unwind,
    sync::mpsc::{self, SyncSender},
    thread,
};

use super::{
    Error,
    campaign::Campaign,
    tally::Tally,
    worker::{Worker, thread_builder},
};
use crate::executor::{RunRequest, RunResult, Runner};

/// Runs are handed over in blocks, so that short ones do not wait on the channel.
const LARGEST_BLOCK: u64 = 1_024;
/// How far a job may get ahead of the tally. This bounds the memory.
const BLOCKS_AHEAD: usize = 8;

struct Sample {
    seed: u64,
    result: RunResult,
}

type SeedOf<'a> = &'a (dyn Fn(u64) -> u64 + Sync);

pub(super) fn run(
    campaign: &Campaign<'_>,
    worker: &mut Worker<'_>,
    runs: Range<u64>,
    seed_of: SeedOf<'_>,
    tally: &mut Tally,
) -> Result<(), Error> {
    let jobs = (campaign.settings.jobs as u64).min(runs.end - runs.start);
    if jobs <= 1 {
        for sample in samples(campaign, worker, runs, seed_of) {
            tally.add_seeded(sample.seed, sample.result);
        }
        return Ok(());
    }
    // With a time budget the runs may be slow, and the last blocks are left part done.
    let largest = if campaign.settings.time_budget.is_some() { 64 } else { LARGEST_BLOCK };
    let size = ((runs.end - runs.start) / (jobs * 64)).clamp(1, largest);
    thread::scope(|scope| {
        let (mut threads, mut receivers) = (Vec::new(), Vec::new());
        for job in 0..jobs {
            let starts = (runs.start + job * size..runs.end).step_by((jobs * size) as usize);
            let blocks = starts.map(move |start| start..start.saturating_add(size).min(runs.end));
            let (sender, receiver) = mpsc::sync_channel(BLOCKS_AHEAD);
            let work = move || work(campaign, job as usize + 1, blocks, seed_of, &sender);
            let thread =
                thread_builder(&campaign.settings.caller.invocation.test).spawn_scoped(scope, work);
            threads.push(thread.expect("the system would not start a thread for a job"));
            receivers.push(receiver);
        }
        while !receivers.is_empty() {
            receivers.retain(|receiver| {
                let Ok(block) = receiver.recv() else { return false };
                block.into_iter().for_each(|sample| tally.add_seeded(sample.seed, sample.result));
                true
            });
        }
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

fn work(
    campaign: &Campaign<'_>,
    job: usize,
    blocks: impl Iterator<Item = Range<u64>>,
    seed_of: SeedOf<'_>,
    results: &SyncSender<Vec<Sample>>,
) -> Result<(), Error> {
    let mut worker = Worker::new(campaign, job)?;
    for runs in blocks {
        let mut block = Vec::with_capacity((runs.end - runs.start) as usize);
        block.extend(samples(campaign, &mut worker, runs, seed_of));
        if block.is_empty() || results.send(block).is_err() {
            break;
        }
    }
    Ok(())
}

/// Stops when the time is up, but makes a shard's first run in any case.
fn samples(
    campaign: &Campaign<'_>,
    worker: &mut Worker<'_>,
    runs: Range<u64>,
    seed_of: SeedOf<'_>,
) -> impl Iterator<Item = Sample> {
    runs.take_while(|&run| run == 0 || !campaign.is_out_of_time()).map(move |run| {
        let seed = seed_of(run);
        let result = worker.run(RunRequest::seeded(seed));
        worker.count(&result);
        Sample { seed, result }
    })
}
