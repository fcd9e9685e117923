//! Where a campaign's seeds come from.

use std::ops::Range;

use crate::{
    executor::RunResult,
    search::{Lengths, Search, Seeds},
};

/// Gives each run's seed, and learns from the *measured* runs that a campaign starts with.
///
/// Those come in fixed batches, and what a batch teaches applies only once it is over. Every shard
/// makes them all, so the seeds are the same with any number of jobs and shards.
pub(super) struct SeedSource {
    seeds: Seeds,
    measured: Lengths,
    runs_made: u64,
}

impl SeedSource {
    pub fn new(first: u64, search: Search) -> Self {
        let measured = Lengths::default();
        Self { seeds: Seeds { first, search, lengths: measured }, measured, runs_made: 0 }
    }

    /// Ends the last batch, and gives the runs of the next. After `None`, the seeds are fixed.
    pub fn next_batch(&mut self) -> Option<Range<u64>> {
        self.seeds.lengths = self.measured;
        let end = if self.seeds.search == Search::Portfolio { Seeds::MEASURED } else { 1 };
        Some(std::mem::replace(&mut self.runs_made, end)..end).filter(|batch| !batch.is_empty())
    }

    pub fn learn_from(&mut self, result: &RunResult) {
        self.measured = self.measured.longest(result.lengths);
    }

    pub fn seed(&self, run: u64) -> u64 {
        self.seeds.nth(run)
    }
}
