//! What pilot runs see of a test under `cargo interleavings`, and what its other runs are told.

use std::collections::BTreeSet;

use super::{Map, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Pilot {
    /// It takes the plain order, and each runtime has the threads that it asked for.
    Plain,
    /// It takes the plain order, and each runtime's tasks have threads of their own.
    SideBySide,
    /// It follows a fixed seed, and its tasks run side by side if they may.
    Seeded,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Briefing {
    /// Which pilot this run is, if it is one.
    pub pilot: Option<Pilot>,
    /// Where tasks panic in the plain order.
    pub task_panics: Vec<Place>,
    /// The test fails if its runtimes have more threads than they asked for, so they never do.
    pub keeps_tasks_at_home: bool,
    /// The places at which a lane may be stopped, keyed by their contexts.
    pub stop_points: Map<u64, StopPoint>,
}

/// The atomic operations of one context, before which a poll may be stopped.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StopPoint {
    /// What a run's odds of a stop are divided by.
    pub rarity: u64,
    /// It mostly comes while its poll holds a lock.
    pub is_in_lock: bool,
    /// Which of a task's visits count, from 0, if most touch nothing that is shared.
    pub only_visits: Option<BTreeSet<u32>>,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Observed {
    pub task_panics: Vec<Place>,
    /// It has a runtime whose tasks could run on more threads than it asked for.
    pub could_go_side_by_side: bool,
    /// Another seed could have made another run.
    pub has_choices: bool,
    /// The atomic operations of its polls.
    pub operations: u64,
    pub contexts: Vec<ContextUse>,
}

/// How often polls came to the atomic operations of one context.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ContextUse {
    pub context: u64,
    pub visits: u64,
    /// It is the moment just after a load.
    pub is_after_load: bool,
    /// The visits that touched an address that tasks contend for. The rest counts only these.
    pub contested: u64,
    pub stoppable: u64,
    pub in_lock: u64,
    /// Which of a task's visits they were.
    pub contested_visits: BTreeSet<u32>,
}

impl ContextUse {
    pub fn new(context: u64) -> Self {
        Self { context, ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.visits += other.visits;
        self.is_after_load |= other.is_after_load;
        self.contested += other.contested;
        self.stoppable += other.stoppable;
        self.in_lock += other.in_lock;
        self.contested_visits.extend(other.contested_visits);
    }
}
