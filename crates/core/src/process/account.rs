//! What the engine tells the command of a run, beside its result.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::model::Cut;

/// The facts by which the command tells the test's failures from those of its own making.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Account {
    /// The run's schedule as its word, unless that is too long.
    pub schedule: Option<String>,
    /// How long the run's threads were on a processor.
    pub processor_time: Duration,
    /// Whether the clock jumped ahead while something outside the run could still have acted.
    pub has_outrun: bool,
    /// How the run's tasks ended.
    pub task_ends: TaskEnds,
    /// What the run touched that outlasts it.
    pub footprint: Footprint,
    /// What became of the connections that the run has broken.
    pub breaks: Breaks,
    /// What a report of the run's failure should add, a sentence each.
    pub notes: Vec<String>,
}

/// The resets and early closes of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breaks {
    /// How far each broken connection got.
    pub cuts: Vec<Cut>,
    /// Whose code was the first to panic after the first of them.
    pub first_panic: Option<Code>,
}

/// Whose a line of code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// It exists only for tests, which may well panic on an error.
    Tests,
    /// It would run in production.
    Program,
}

/// How the tasks of a run ended while the test still wanted them. Lines are known by their digests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskEnds {
    /// How many tasks have returned or panicked, by the line that spawned them.
    pub counts: BTreeMap<u64, u64>,
    /// The line that spawned a task, by the line at which it panicked.
    pub panics: BTreeMap<u64, u64>,
}

impl TaskEnds {
    /// The lines of this run's panics that `other` did without, although the same tasks ended there.
    /// A task that never got as far as its panic has avoided nothing.
    pub fn avoided_in(&self, other: &Self) -> impl Iterator<Item = u64> {
        let is_avoided = |(line, origin): &(&u64, &u64)| {
            !other.panics.contains_key(line) && other.counts.get(origin) >= self.counts.get(origin)
        };
        self.panics.iter().filter(is_avoided).map(|(&line, _)| line)
    }
}

/// What a run has touched that outlasts it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Footprint {
    /// The files and folders that it made.
    pub made: BTreeSet<PathBuf>,
    /// Those that it asked to make, and that were there before it.
    pub found: BTreeSet<PathBuf>,
    /// Whether it had sockets.
    pub has_sockets: bool,
    /// Whether it talked to another process, which may keep state of its own.
    pub has_outsiders: bool,
    /// A hash of the statements that it sent to servers, in which the order of their bytes does not
    /// count. So a random name changes it, and the order of a `HashMap` does not.
    pub statements: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_avoided_only_by_a_task_that_ends_without_it() {
        let ends = |count, panics: &[(u64, u64)]| TaskEnds {
            counts: BTreeMap::from([(1, count)]),
            panics: panics.iter().copied().collect(),
        };
        let plain = ends(2, &[(7, 1)]);
        let avoided = |other| Vec::from_iter(plain.avoided_in(&other));
        assert_eq!(avoided(ends(2, &[])), [7]);
        assert_eq!(avoided(ends(1, &[])), [0; 0]);
        assert_eq!(avoided(ends(3, &[(7, 1)])), [0; 0]);
    }
}
