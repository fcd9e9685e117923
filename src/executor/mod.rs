//! One run: its tasks, lanes, wakers, clock and panics.

mod await_tracer;
mod callbacks;
mod clock;
mod drive;
#[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
pub(crate) mod entropy;
mod gate;
mod hang;
mod heartbeat;
mod inbox;
mod join;
mod lanes;
mod nesting;
mod panics;
mod prefetch;
mod run;
#[cfg(feature = "temp-dir")]
pub(crate) mod scratch;
mod step;
mod stop;
mod tasks;
#[cfg(feature = "tokio")]
pub(crate) mod tokio_host;
mod user_frames;
mod waker;

use std::{sync::Arc, time::Duration};

use futures::future::LocalBoxFuture;

pub(crate) use callbacks::Calls;
pub(crate) use gate::{Gate, Passage};
pub(crate) use heartbeat::{Heartbeat, StepStamp};
pub(crate) use join::{Ending, Join};
pub(crate) use panics::{install_hook, panic_message};
pub(crate) use run::{Run, RunId, in_run, require_run, with_run};
pub(crate) use stop::{Stop, Wait};
pub(crate) use tasks::{TaskId, TaskKind};

use crate::{
    model::{Choices, Fault, Notices, Site, Trace},
    strategy::{Lengths, Plan, Search, TraceSink},
};

/// The test body. Its `Err` is already text.
pub(crate) trait Body: Sync {
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>>;
}

/// The settings that all the runs of a harness share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunConfig {
    /// Where the harness was called.
    pub site: Site,
    pub search: Search,
    pub max_steps: u64,
    pub allow_task_panics: bool,
    pub strict_wakers: bool,
    pub latency: Duration,
    #[cfg(feature = "tokio")]
    pub tokio: bool,
    /// Panics reach the panic hook, as they would with no harness.
    pub shows_panics: bool,
}

impl RunConfig {
    fn is_hosted(&self) -> bool {
        #[cfg(feature = "tokio")]
        return self.tokio;
        #[cfg(not(feature = "tokio"))]
        false
    }
}

/// What is particular to one run.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct RunRequest {
    pub seed: u64,
    /// `None` follows the seed and keeps no trace.
    pub recorded: Option<Plan>,
    /// Finds the awaits at which the polls of these steps stop.
    pub traced_polls: Option<Vec<u64>>,
    /// In place of the harness's, so that a run that spins is quick to repeat.
    pub max_steps: Option<u64>,
    pub measures_lengths: bool,
    /// How long to wait for another thread before calling a stall a deadlock.
    pub patience: Duration,
}

impl RunRequest {
    #[inline]
    pub fn seeded(seed: u64) -> Self {
        Self {
            seed,
            recorded: None,
            traced_polls: None,
            max_steps: None,
            measures_lengths: false,
            patience: Duration::ZERO,
        }
    }

    pub fn recorded(seed: u64, plan: Plan) -> Self {
        Self { recorded: Some(plan), ..Self::seeded(seed) }
    }
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct RunResult {
    pub fault: Option<Box<Fault>>,
    /// A hash of the sequence of lanes that stepped.
    pub order: u64,
    pub steps: u64,
    pub lengths: Lengths,
    pub notices: Notices,
    /// The run waited out its patience.
    pub waited_in_vain: bool,
    pub trace: Option<Box<Trace>>,
}

impl RunResult {
    /// The schedule of a recorded run that had `seed`.
    pub fn choices(&self, seed: u64) -> Option<Choices> {
        self.trace.as_ref()?.choices(self.notices.seeded_data.then_some(seed))
    }
}

/// Anything that can make a run, wherever it makes it.
pub(crate) trait Runner {
    fn run(&mut self, request: RunRequest) -> RunResult;
}

/// Makes runs on this thread, and keeps its memory from one to the next.
pub(crate) struct Executor<'a> {
    body: &'a dyn Body,
    /// Lent to the thread for the length of each run.
    run: Option<Box<Run>>,
    sink: Option<TraceSink>,
}

impl<'a> Executor<'a> {
    pub fn new(body: &'a dyn Body, config: RunConfig, heartbeat: Arc<Heartbeat>) -> Self {
        Self { body, run: Some(Box::new(Run::new(config, heartbeat))), sink: None }
    }

    /// Shows the next run's trace to `sink` as it is made.
    pub fn sink(&mut self, sink: Option<TraceSink>) {
        self.sink = sink;
    }

    pub fn run(&mut self, request: &RunRequest) -> RunResult {
        let mut run = self.run.take().expect("the last run gave its state back");
        let max_steps = run.config.max_steps;
        run.config.max_steps = request.max_steps.unwrap_or(max_steps);
        run.start(request, self.sink.take());
        let config = run.config;
        let watch = panics::Watch::begin(config.shows_panics, request.seed);
        let mut run = run::lend(run, || drive::run_to_end(self.body, &config));
        drop(watch);
        let result = run.finish(request);
        run.config.max_steps = max_steps;
        self.run = Some(run);
        result
    }
}
