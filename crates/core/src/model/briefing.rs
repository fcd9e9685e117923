//! What the engine's runs of a test see, and what its later runs are told.

use super::{Set, Survey};

/// The kinds of opening run. Both take the plain order, and neither is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OpeningRun {
    /// Each runtime has the threads that it asked for.
    Plain,
    /// Each runtime's tasks have threads of their own.
    SideBySide,
}

/// What a run is told of its test, from the runs before it.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Briefing {
    /// Which opening run this is, if it is one.
    pub opening: Option<OpeningRun>,
    /// The digests of the lines at which tasks panic in every order so far.
    pub task_panics: Vec<u64>,
    /// The test fails if its runtimes have more threads than they asked for, so they never do.
    pub keeps_tasks_at_home: bool,
    /// What the search has learned. It changes no step of a run.
    pub learned: Learned,
}

/// The part of what a search has learned that its runs need.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Learned {
    /// The digests of the findings that a survey need not report again.
    pub findings: Set<u64>,
    /// The contexts whose lines a report names, since lanes meet there.
    pub contested: Set<u64>,
}

/// What the engine saw in one run. Only an opening run fills in more than the survey.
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
    /// Where the run's lanes met, if it was surveyed.
    pub survey: Option<Survey>,
}
