//! What a run, or a whole campaign, can be taken to prove.

use std::fmt;

use super::counted;

/// Things that happened in a run, passing or not, and that bear on what it proves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Notices {
    /// A thread that the run does not control woke one of its tasks.
    pub foreign_wake: bool,
    /// Tokio ran some tasks in its own order, so their other orders were not tried.
    pub unshuffled_tasks: bool,
    /// Tasks never ran side by side, since the test needs them on its own thread.
    pub unstoppable_tasks: bool,
    /// The engine made the run, so its threads, clocks and entropy followed the seed.
    pub has_engine: bool,
    /// The run drew on its seed for data, so its schedule must carry the seed.
    pub seeded_data: bool,
    /// The run failed with its virtual clock ahead of the real one.
    pub failed_after_time_passed: bool,
    /// The run used its host's I/O, or tried to.
    pub uses_io: bool,
    /// The run spoke to a server whose protocol it does not know, and so guessed where replies end.
    pub guesses_replies: bool,
    /// The run could not ask a server whether a slow request was waiting for another.
    pub guesses_waits: bool,
    /// The run was ended, since it was about to reach another host.
    pub reaches_other_host: bool,
    /// The run's scenario had more orders than its judge could try.
    pub unjudged_scenario: bool,
}

impl Notices {
    /// Adds what `other` has noticed.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.foreign_wake |= other.foreign_wake;
        self.unshuffled_tasks |= other.unshuffled_tasks;
        self.unstoppable_tasks |= other.unstoppable_tasks;
        self.has_engine |= other.has_engine;
        self.seeded_data |= other.seeded_data;
        self.failed_after_time_passed |= other.failed_after_time_passed;
        self.uses_io |= other.uses_io;
        self.guesses_replies |= other.guesses_replies;
        self.guesses_waits |= other.guesses_waits;
        self.reaches_other_host |= other.reaches_other_host;
        self.unjudged_scenario |= other.unjudged_scenario;
    }
}

/// How the runs relate to all the schedules that there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Coverage {
    /// Seeds picked some of the schedules.
    #[default]
    Sampled,
    /// The exhaustive search tried every schedule.
    Exhausted,
    /// The exhaustive search ended, having left out unfair or overlong schedules.
    Pruned,
    /// The exhaustive search ran out of runs or time.
    Unfinished,
    /// The exhaustive search lost its way, since equal choices gave different runs.
    Unsteady,
    /// One run followed a given schedule.
    Replayed,
    /// The replay made its forced choices, and then went another way than the recorded run.
    Drifted,
    /// The replay could not make its forced choices.
    Misfit,
}

/// How far the engine's runs have covered the pairs of operations that conflict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ConflictCoverage {
    /// How many such pairs were seen. Lanes that run the same code count once.
    pub pairs: u64,
    /// How many of them were seen in both orders.
    pub in_both_orders: u64,
    /// The number, from 1, of the last run that showed a new pair or reversed one. It is 0 if the
    /// opening showed them all.
    pub last_new: u64,
    /// Whether the search ended early, since it had long found nothing new.
    pub is_saturated: bool,
}

impl fmt::Display for ConflictCoverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = counted(self.pairs, "pair");
        write!(f, "{pairs} of conflicting operations, {} in both orders", self.in_both_orders)
    }
}
