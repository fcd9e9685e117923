//! Moves a run from thread to thread, as the engine does.

use super::{
    config::{RunConfig, RunRequest, RunResult},
    current::{put_run, take_run},
    run::Run,
};
use crate::search::TraceSink;

/// A run that no thread holds.
pub struct Handover(Box<Run>);

#[expect(unsafe_code)]
// SAFETY: a run is `Send` but for the futures of `spawn` and `defer`, their results, and its host.
// A new run has none of them, and `take` refuses a run that has.
unsafe impl Send for Handover {}

impl Handover {
    /// A new run, whose body is ready to start. It shows its trace to `sink` as that is made.
    ///
    /// A run that fails may leave the test unable to fail in that way again. So even one that is
    /// not recorded keeps the departures for its schedule.
    pub fn begin(config: RunConfig, request: &RunRequest, sink: Option<TraceSink>) -> Self {
        let mut run = Box::new(Run::new(config, Default::default()));
        let recorded = RunRequest { recorded: Some(request.plan()), ..request.clone() };
        run.start(&recorded, request.max_steps.unwrap_or(config.max_steps), sink);
        if request.recorded.is_none() {
            run.lanes.chooser().leave_steps_out();
        }
        Self(run)
    }

    /// Takes the run away from this thread.
    ///
    /// # Panics
    ///
    /// If the run has kept a future or a host, either of which must stay on its thread.
    pub fn take() -> Self {
        let run = take_run();
        assert!(!run.has_futures && run.host.is_none(), "this run cannot leave its thread");
        Self(run)
    }

    /// Gives the run to this thread.
    pub fn accept(self) {
        put_run(self.0);
    }

    /// Ends the run that was begun for `request`.
    pub fn finish(mut self, request: &RunRequest) -> RunResult {
        self.0.finish(request)
    }
}

#[cfg(test)]
mod tests {
    use std::{panic::Location, rc::Rc};

    use super::*;
    use crate::executor::{config::RunKind, current::current};

    #[test]
    #[should_panic = "this run cannot leave its thread"]
    fn a_future_that_is_not_send_keeps_its_run_at_home() {
        let (site, local) = (Location::caller(), Rc::new(()));
        Handover::begin(RunConfig::new(site, RunKind::Process), &RunRequest::seeded(0), None)
            .accept();
        current(|run| run.defer(move || drop(local), site));
        Handover::take();
    }
}
