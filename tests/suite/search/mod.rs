//! Strategies, seeds, jobs and shards.
