//! Makes runs on this thread.

use std::sync::Arc;

use super::{
    config::{Body, RunConfig, RunRequest, RunResult},
    current::{lend, with_run},
    heartbeat::Heartbeat,
    panic_hook::Watch,
    run::Run,
};
use crate::search::TraceSink;

/// Makes runs on this thread, and keeps its allocations from one run to the next.
pub struct Executor<'a> {
    body: &'a dyn Body,
    config: RunConfig,
    /// Lent to the thread for the length of each run.
    run: Option<Box<Run>>,
}

impl<'a> Executor<'a> {
    /// An executor that makes runs of `body`, and shows their progress on `heartbeat`.
    pub fn new(body: &'a dyn Body, config: RunConfig, heartbeat: Arc<Heartbeat>) -> Self {
        Self { body, config, run: Some(Box::new(Run::new(config, heartbeat))) }
    }

    /// Makes one run, and shows the trace to `sink` as it is made.
    #[inline]
    pub fn run(&mut self, request: &RunRequest, sink: Option<TraceSink>) -> RunResult {
        let mut run = self.run.take().expect("the last run gave its state back");
        run.start(request, request.max_steps.unwrap_or(self.config.max_steps), sink);
        let run = {
            let _watch = Watch::begin(self.config.shows_panics, request.seed, || None);
            lend(run, || (self.config.host)(self.body))
        };
        self.run.insert(run).finish(request)
    }
}

/// A nested campaign is one long step of the run that it is in, and has a watchdog of its own.
/// This rests the heartbeat of this thread's run, if there is one, and shows it to `campaign`.
pub fn resting_outer_run<T>(campaign: impl FnOnce(Option<&Arc<Heartbeat>>) -> T) -> T {
    let outer = with_run(|run| Arc::clone(&run.heartbeat));
    outer.iter().for_each(|outer| outer.rest());
    let value = campaign(outer.as_ref());
    with_run(|run| run.heartbeat.resume(run.steps()));
    value
}
