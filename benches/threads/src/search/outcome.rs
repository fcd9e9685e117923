//! How a search has ended.

use std::time::Duration;

/// The runs and the time are those up to the first hit, or up to the limit of a search that missed.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub is_hit: bool,
    pub runs: usize,
    pub time: Duration,
}
