//! What pilot runs see of a test under `cargo interleavings`, and what its other runs are told.

use std::collections::BTreeSet;

use super::Map;

/// The kinds of pilot run. A pilot is an uncounted run that learns what is usual for a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Pilot {
    /// The run takes the plain order, and each runtime has the threads that it asked for.
    Plain,
    /// The run takes the plain order, and each runtime's tasks have threads of their own.
    SideBySide,
    /// The run follows a fixed seed, and its tasks run side by side if they may.
    Seeded,
}

/// What a run is told of its test, from the pilot runs before it.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Briefing {
    /// Which pilot this run is, if it is one.
    pub pilot: Option<Pilot>,
    /// The digests of the lines at which tasks panic in every order so far.
    pub task_panics: Vec<u64>,
    /// The test fails if its runtimes have more threads than they asked for, so they never do.
    pub keeps_tasks_at_home: bool,
    /// The places at which a lane may be stopped, keyed by their contexts.
    pub stop_points: Map<u64, StopPoint>,
}

/// The atomic operations that one chain of calls (a context) leads to. A poll may be stopped at
/// them.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StopPoint {
    /// What a run's odds of a stop are divided by. With `None`, only a schedule stops here.
    pub rarity: Option<u64>,
    /// Whether a poll mostly holds a lock when it comes here.
    pub is_in_lock: bool,
    /// Which of a task's visits may be stopped, from 0, if most visits touch nothing that is
    /// shared.
    pub only_visits: Option<BTreeSet<u32>>,
}

/// What one pilot run saw.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Observed {
    /// The digests of the lines at which tasks panicked.
    pub task_panics: Vec<u64>,
    /// Whether the test built a current-thread runtime.
    pub has_current_thread_runtime: bool,
    /// Whether the test built a multi-thread runtime.
    pub has_multi_thread_runtime: bool,
    /// Whether the test has a runtime whose tasks could run on more threads than it asked for.
    pub could_go_side_by_side: bool,
    /// Another seed could have made another run.
    pub has_choices: bool,
    /// How many atomic operations the run's polls made.
    pub operations: u64,
    /// How the run used each context, which is a chain of calls that leads to an atomic operation.
    pub contexts: Vec<ContextUse>,
}

/// How often polls came to the atomic operations of one context.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ContextUse {
    /// The hash that stands for the calls that lead to the operations.
    pub context: u64,
    /// A hash of where its task was spawned, if that is in the user's own code.
    pub own_origin: Option<u64>,
    /// How often a poll came to one of the operations.
    pub visits: u64,
    /// Whether the context is the moment just after a load.
    pub is_after_load: bool,
    /// The visits that touched an address that tasks contend for.
    pub contested: u64,
    /// The contested visits at which the poll could have been stopped.
    pub stoppable: u64,
    /// The contested visits at which the poll held a lock.
    pub in_lock: u64,
    /// Which of a task's visits were contested, from 0.
    pub contested_visits: BTreeSet<u32>,
}

impl ContextUse {
    /// The counts of a context that has had no visits.
    pub fn new(context: u64) -> Self {
        Self { context, ..Self::default() }
    }

    /// Adds the counts that another run made for the same context.
    pub fn add(&mut self, other: Self) {
        self.own_origin = other.own_origin;
        self.visits += other.visits;
        self.is_after_load |= other.is_after_load;
        self.contested += other.contested;
        self.stoppable += other.stoppable;
        self.in_lock += other.in_lock;
        self.contested_visits.extend(other.contested_visits);
    }
}
