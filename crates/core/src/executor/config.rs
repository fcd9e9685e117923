//! What goes into a run, and what comes out.

use std::{sync::Arc, time::Duration};

use futures::future::LocalBoxFuture;

use crate::{
    model::{Briefing, Choices, Conditions, Exits, Fault, Notices, Observed, Site, Trace},
    search::{Lengths, Plan, Search},
};

/// The test body. Its `Err` is already text.
pub trait Body: Sync {
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>>;
}

/// Who makes a run, and for what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    /// The library makes it on one thread, for a harness.
    Library,
    /// The engine makes it, for a harness that has asked for tokio.
    Harness,
    /// The engine makes it, of a whole test or program.
    Process,
}

/// The settings that all the runs of a harness share.
#[derive(Clone, Copy, Debug)]
pub struct RunConfig {
    /// Where the harness was called.
    pub site: Site,
    /// Sets the host up, and drives the thread's run in it.
    pub host: fn(&dyn Body),
    pub search: Search,
    pub max_steps: u64,
    pub allow_task_panics: bool,
    pub strict_wakers: bool,
    pub latency: Duration,
    /// Panics reach the panic hook, as they would with no harness.
    pub shows_panics: bool,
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
            shows_panics: false,
            kind,
        }
    }
}

/// What is particular to one run.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RunRequest {
    pub seed: u64,
    /// `None` follows the seed and keeps no trace.
    pub recorded: Option<Plan>,
    /// Finds the awaits at which the polls of these steps stop.
    pub traced_polls: Option<Vec<u64>>,
    /// In place of the harness's, so that a run that spins is quick to repeat.
    pub max_steps: Option<u64>,
    pub measures_lengths: bool,
    /// How long to wait for another thread before calling a stall a deadlock.
    pub thread_wait: Duration,
    /// What the host's pilot runs have found.
    pub briefing: Option<Arc<Briefing>>,
    /// Saves the host the cost of I/O. A run that turns out to use it must be made again.
    pub skips_io: bool,
}

impl RunRequest {
    pub fn seeded(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    pub fn recorded(seed: u64, plan: Plan) -> Self {
        Self { recorded: Some(plan), ..Self::seeded(seed) }
    }
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RunResult {
    pub fault: Option<Box<Fault>>,
    /// A hash of the sequence of lanes that stepped.
    pub order: u64,
    pub steps: u64,
    /// What the virtual clock read at the end.
    pub time: Duration,
    pub lengths: Lengths,
    pub notices: Notices,
    /// Most runs have neither of these, and even an empty map takes time to drop.
    pub conditions: Option<Box<Conditions>>,
    pub exits: Option<Box<Exits>>,
    /// The run waited for another thread, and none came.
    pub waited_in_vain: bool,
    pub trace: Option<Box<Trace>>,
    /// What a pilot run saw.
    pub observed: Option<Box<Observed>>,
    /// We led the run astray, so it passes however it ended.
    pub is_discarded: bool,
}

impl RunResult {
    /// A pass with no steps, which can stand for a recorded run too.
    pub fn empty() -> Self {
        Self { trace: Some(Box::default()), ..Self::default() }
    }

    /// The schedule of a recorded run that had `seed`.
    pub fn choices(&self, seed: u64) -> Option<Choices> {
        self.trace.as_ref()?.choices(self.notices.seeded_data.then_some(seed))
    }
}

/// Anything that can make a run, wherever it makes it.
pub trait Runner {
    fn run(&mut self, request: RunRequest) -> RunResult;

    /// Whether runs that are not needed should now be left unmade.
    fn is_out_of_time(&self) -> bool {
        false
    }
}
