//! Makes runs on this thread.

use std::{cell::RefCell, sync::Arc, thread};

use super::{
    config::{Body, RunConfig, RunRequest, RunResult},
    current::{lend, take_run, with_run},
    heartbeat::Heartbeat,
    panic_hook::Watch,
    run::Run,
};
use crate::strategy::TraceSink;

/// Keeps its memory from one run to the next.
pub(crate) struct Executor<'a> {
    body: &'a dyn Body,
    config: RunConfig,
    /// Lent to the thread for the length of each run.
    run: Option<Box<Run>>,
}

impl<'a> Executor<'a> {
    pub fn new(body: &'a dyn Body, config: RunConfig, heartbeat: Arc<Heartbeat>) -> Self {
        Self { body, config, run: Some(Box::new(Run::new(config, heartbeat))) }
    }

    /// Shows the run's trace to `sink` as it is made.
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

pub(crate) type Deliver = Arc<dyn Fn(RunResult) + Send + Sync>;

thread_local!(static DELIVER: RefCell<Option<Deliver>> = const { RefCell::new(None) });

/// Says where the result of this thread's run goes, if [`Executor::run`] can never return it.
pub(crate) fn deliver_if_abandoned(deliver: Option<Deliver>) {
    DELIVER.set(deliver);
}

/// For another thread that may have to end this one's run.
pub(crate) fn delivery() -> Option<Deliver> {
    DELIVER.with_borrow(Clone::clone)
}

/// Ends a run whose own thread is blocked for good, in the middle of a poll.
pub(crate) fn abandon() -> ! {
    let mut run = take_run();
    run.tasks.leak();
    let deliver = DELIVER.take().expect("a run that can block has a thread of its own");
    deliver(run.finish(&RunRequest::default()));
    loop {
        thread::park();
    }
}

/// A nested campaign is one long step of the run that it is in, and has a watchdog of its own.
/// This rests the heartbeat of this thread's run, if there is one, and shows it to `campaign`.
pub(crate) fn resting_outer_run<T>(campaign: impl FnOnce(Option<&Arc<Heartbeat>>) -> T) -> T {
    let outer = with_run(|run| Arc::clone(&run.heartbeat));
    outer.iter().for_each(|outer| outer.rest());
    let value = campaign(outer.as_ref());
    with_run(|run| run.heartbeat.resume(run.steps()));
    value
}
