//! What goes into a run, and what comes out.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::LocalBoxFuture;
use interleavings_protocol::NetworkFaults;

use crate::{
    model::{
        Briefing, Choices, Conditions, Cut, Exits, Fault, Notices, Observed, Site, Survey, Trace,
    },
    search::{Aim, Lengths, Plan, ScenarioSource, Search},
};

/// The test body. Its `Err` is already text.
pub trait Body: Sync {
    /// Makes the body's future for one run.
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>>;
}

/// Who makes a run, and for what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    /// The library makes the run on one thread, for a harness.
    Library,
    /// The engine makes the run, for a harness that has asked for tokio.
    Harness,
    /// The engine makes the run, of a whole test or program.
    Process,
}

/// The settings that all the runs of a harness share.
#[derive(Clone, Copy, Debug)]
pub struct RunConfig {
    /// Where the harness was called.
    pub site: Site,
    /// Sets the host up, and drives the thread's run in it.
    pub host: fn(&dyn Body),
    /// How a seed selects the run's strategy.
    pub search: Search,
    /// The steps after which a run fails as an endless loop.
    pub max_steps: u64,
    /// Whether a task's panic goes to its handle, and so does not fail the run.
    pub allow_task_panics: bool,
    /// Whether futures also get needless polls and new wakers, as their contract allows.
    pub strict_wakers: bool,
    /// The most virtual time that a wrap's request or reply may take.
    pub latency: Duration,
    /// What the engine may make go wrong with the run's connections.
    pub faults: NetworkFaults,
    /// Panics reach the panic hook, as they would with no harness.
    pub shows_panics: bool,
    /// Who makes the runs.
    pub kind: RunKind,
}

impl RunConfig {
    /// The default settings. They have no host, since the engine needs none.
    pub fn new(site: Site, kind: RunKind) -> Self {
        Self {
            site,
            host: |_| (),
            search: Search::default(),
            max_steps: 1_000_000,
            allow_task_panics: false,
            strict_wakers: false,
            latency: Duration::ZERO,
            faults: NetworkFaults::default(),
            shows_panics: false,
            kind,
        }
    }
}

/// What is particular to one run.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RunRequest {
    /// The seed of the run's test data, and of its choices unless a plan gives those.
    pub seed: u64,
    /// The plan of a recorded run. With `None`, the run follows the seed and keeps no trace.
    pub recorded: Option<Plan>,
    /// Where the engine stops the lanes of a run that is not recorded.
    pub aim: Option<Arc<Aim>>,
    /// The steps whose polls take backtraces, to find the awaits at which they stop.
    pub traced_polls: Option<Vec<u64>>,
    /// A step limit in place of the harness's, so that a run that spins is quick to repeat.
    pub max_steps: Option<u64>,
    /// Whether the result must say how many steps each lane took.
    pub measures_lengths: bool,
    /// How long to wait for another thread before calling a stall a deadlock.
    pub thread_wait: Duration,
    /// What the engine's earlier runs have found.
    pub briefing: Option<Arc<Briefing>>,
    /// Whether the host leaves its I/O driver out, which is quicker. A run that then needs I/O must
    /// be made again.
    pub skips_io: bool,
    /// What is mixed into the seed of the random bytes that the engine gives out.
    pub salt: u64,
    /// Whether the engine's clock keeps pace with real time, even if it sees nothing to wait for.
    pub keeps_pace: bool,
    /// Whether the engine's date is never behind the real one, and does not start ahead of it.
    pub has_real_date: bool,
    /// The real time that the engine may spend on keeping pace, if there is a limit.
    pub patience: Option<Duration>,
    /// For a control run, where its connections are reset. It has no other break.
    pub cuts: Vec<Cut>,
}

impl RunRequest {
    /// Asks for a run that follows `seed` and keeps no trace.
    pub fn seeded(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Asks the engine for a run that follows `seed` and `aim`, and keeps no trace.
    pub fn aimed(seed: u64, aim: Arc<Aim>) -> Self {
        Self { aim: Some(aim), ..Self::seeded(seed) }
    }

    /// Asks for a run that follows `plan` and keeps a trace.
    pub fn recorded(seed: u64, plan: Plan) -> Self {
        Self { recorded: Some(plan), ..Self::seeded(seed) }
    }

    /// Asks for a run that follows `plan`, and keeps a trace only if the plan needs one.
    pub fn following(seed: u64, plan: Plan) -> Self {
        match plan {
            Plan::Seeded => Self::seeded(seed),
            Plan::Aimed(aim) => Self::aimed(seed, aim),
            plan => Self::recorded(seed, plan),
        }
    }

    /// Where the run's choices come from, whether or not it is recorded.
    pub fn plan(&self) -> Plan {
        let aimed = || self.aim.clone().map_or(Plan::Seeded, Plan::Aimed);
        self.recorded.clone().unwrap_or_else(aimed)
    }

    /// The seed that gives a seeded run the calls of its scenarios.
    pub fn scenario_seed(&self) -> u64 {
        let Plan::Aimed(aim) = self.plan() else { return self.seed };
        if let ScenarioSource::Borrowed(seed) = aim.scenario { seed } else { self.seed }
    }
}

/// What came of one run.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RunResult {
    /// Why the run failed, or `None` if it passed.
    pub fault: Option<Box<Fault>>,
    /// A hash of the sequence of lanes that stepped.
    pub order: u64,
    /// How many steps the run took.
    pub steps: u64,
    /// What the virtual clock read at the end.
    pub time: Duration,
    /// The lengths of the lanes, if the request asked for them.
    pub lengths: Lengths,
    /// What happened that bears on what the run proves.
    pub notices: Notices,
    /// What `sometimes` was told. Most runs have no conditions, and even an empty map takes time to
    /// drop, so this is optional.
    pub conditions: Option<Box<Conditions>>,
    /// The ways out of `select!`s and timeouts that the run came to, if any.
    pub exits: Option<Box<Exits>>,
    /// The run waited for another thread, and none came.
    pub waited_in_vain: bool,
    /// The record of the run, if the request asked for one.
    pub trace: Option<Box<Trace>>,
    /// What the engine saw.
    pub observed: Option<Box<Observed>>,
    /// Whether the search led the run astray, so that it passes however it ended.
    pub is_discarded: bool,
    /// Whether the run neither passed nor failed, since our own clock or limits ended it.
    pub is_undecided: bool,
}

impl RunResult {
    /// A pass with no steps, which can stand for a recorded run too.
    pub fn empty() -> Self {
        Self { trace: Some(Box::default()), ..Self::default() }
    }

    /// Whether the run came to its end with no fault.
    pub fn has_passed(&self) -> bool {
        self.fault.is_none() && !self.is_undecided
    }

    /// Where the run's lanes met, if it was surveyed and came to its end.
    pub fn survey(&self) -> Option<&Survey> {
        self.observed.as_ref()?.survey.as_ref()
    }

    /// The schedule of a recorded run that had `seed`.
    pub fn choices(&self, seed: u64) -> Option<Choices> {
        self.trace.as_ref()?.choices(self.notices.seeded_data.then_some(seed))
    }
}

/// Anything that can make a run, wherever it makes it.
pub trait Runner {
    /// Makes one run.
    fn run(&mut self, request: RunRequest) -> RunResult;

    /// When runs that are not needed should be left unmade. Only runs that have a deadline can afford
    /// to repeat one that meets a time limit.
    fn deadline(&self) -> Option<Instant> {
        None
    }
}
