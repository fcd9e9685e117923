//! All the runs of one test: their seeds, their jobs and their tally.

mod pilots;
mod verdict;

pub use pilots::{Pilots, make_pilot_runs};
pub use verdict::{verdict_of, verdict_of_pass};
