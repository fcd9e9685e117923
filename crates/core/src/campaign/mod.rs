//! All the runs of one test: their seeds, their jobs and their tally.

mod pilots;

pub use pilots::{Pilots, make_pilot_runs};
