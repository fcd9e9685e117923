//! Shares seeded runs among threads. Their results are tallied in run order, so the report is the
//! same with any number of jobs.

use std::{
    collections::VecDeque,
    mem,
    ops::Range,
    sync::mpsc::{self, SyncSender},
    thread,
};

use super::{
    settings::Budget,
    tally::Tally,
    workers::{Worker, Workers},
};
use crate::{
    executor::{RunRequest, RunResult},
    search::Plan,
};

/// Runs are handed over in blocks, so that short ones do not wait on the channel.
const LARGEST_BLOCK: u64 = 1_024;
/// How far a job may get ahead of the tally. This bounds the memory.
const BLOCKS_AHEAD: usize = 8;

struct Sample {
    seed: u64,
    result: RunResult,
}

pub(super) struct Jobs<'a, W> {
    pub workers: &'a W,
    pub count: usize,
    pub budget: Budget,
    pub seed_of: &'a (dyn Fn(u64) -> u64 + Sync),
}

impl<W: Workers> Jobs<'_, W> {
    /// Makes the runs that the budget has left. If one job is enough, that is `worker`.
    pub fn run(&self, worker: &mut W::Worker, tally: &mut Tally) -> Result<(), W::Error> {
        let (first, end) = (tally.runs(), self.budget.runs);
        let mut add = |seed, result: &mut _| tally.add_seeded(seed, &Plan::Seeded, result);
        let jobs = (self.count as u64).min(end - first);
        if jobs <= 1 {
            return self.sample(worker, first..end, add);
        }
        // With a time budget the runs may be slow, and the last blocks are left part done.
        let largest = if self.budget.time.is_some() { 64 } else { LARGEST_BLOCK };
        let size = ((end - first) / (jobs * 64)).clamp(1, largest);
        thread::scope(|scope| {
            let mut receivers = VecDeque::new();
            for job in 0..jobs {
                let starts = (first + job * size..end).step_by((jobs * size) as usize);
                let blocks = starts.map(move |start| start..start.saturating_add(size).min(end));
                let (sender, receiver) = mpsc::sync_channel(BLOCKS_AHEAD);
                let work = move || {
                    self.work(job as usize, blocks, &sender)
                        .or_else(|error| sender.send(Err(error)))
                };
                self.workers.thread().spawn_scoped(scope, work).map_err(W::no_thread)?;
                receivers.push_back(receiver);
            }
            // An error drops the receivers, which stops the other jobs.
            while let Some(receiver) = receivers.pop_front() {
                let Ok(block) = receiver.recv() else { continue };
                block?.into_iter().for_each(|mut sample| add(sample.seed, &mut sample.result));
                receivers.push_back(receiver);
            }
            Ok(())
        })
    }

    fn work(
        &self,
        job: usize,
        blocks: impl Iterator<Item = Range<u64>>,
        results: &SyncSender<Result<Vec<Sample>, W::Error>>,
    ) -> Result<(), W::Error> {
        let mut worker = self.workers.hire(job)?;
        for runs in blocks {
            let mut block = Vec::with_capacity((runs.end - runs.start) as usize);
            let keep =
                |seed, result: &mut _| block.push(Sample { seed, result: mem::take(result) });
            self.sample(&mut worker, runs, keep)?;
            if block.is_empty() || results.send(Ok(block)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Stops when the time is up, but makes a shard's first run in any case.
    fn sample(
        &self,
        worker: &mut W::Worker,
        runs: Range<u64>,
        mut add: impl FnMut(u64, &mut RunResult),
    ) -> Result<(), W::Error> {
        for run in runs.take_while(|&run| run == 0 || !self.budget.is_out_of_time()) {
            if worker.is_called_off() {
                break;
            }
            let seed = (self.seed_of)(run);
            match worker.try_run(RunRequest::seeded(seed)) {
                Ok(ref mut result) => {
                    worker.count(result);
                    add(seed, result);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
