//! One run of a `Harness::tokio`, whose body the library runs on a thread of its own.

use std::sync::{Arc, OnceLock};

use interleavings_core::{
    executor::{Heartbeat, Run, RunKind},
    model::{FailureKind, Fault, Site},
    process::Rules,
    search::TraceSink,
};
use interleavings_protocol::hooks::{BodyEnd, Foreign, HarnessRun, RunEnd, Sink};

use crate::threads::{Launch, Outcome, World, discard_if_yield_was_lost, enter, with_world};

/// The table's name changes with any JSON that passes through it, so both sides agree on that.
const SAME_FORMAT: &str = "the library and the engine have one format";

/// A run that a harness has asked for.
pub struct LaunchedRun {
    launch: Launch,
    /// The run's heartbeat, once it has begun. It tells when the time is not the test's doing.
    heartbeat: OnceLock<Arc<Heartbeat>>,
}

impl LaunchedRun {
    /// Prepares a run, from rules and a request that are JSON.
    pub fn new(site: Site, rules: &str, request: &str, entries: Option<Sink>) -> Self {
        let rules: Rules = serde_json::from_str(rules).expect(SAME_FORMAT);
        let request = serde_json::from_str(request).expect(SAME_FORMAT);
        let launch =
            Launch::new(rules.config(site, RunKind::Harness), request, entries.map(as_json));
        Self { launch, heartbeat: OnceLock::new() }
    }

    fn is_resting(&self) -> bool {
        self.heartbeat.get().is_none_or(|heartbeat| heartbeat.stamp().is_none())
    }
}

fn as_json(mut sink: Sink) -> TraceSink {
    Box::new(move |entry| sink(&serde_json::to_string(entry).expect(SAME_FORMAT)))
}

impl HarnessRun for LaunchedRun {
    fn run_body(&self, body: &mut dyn FnMut()) {
        self.launch.run_body(|| {
            in_run(|run, _| _ = self.heartbeat.set(Arc::clone(&run.heartbeat)));
            body();
        });
    }

    fn end_body(&self, end: BodyEnd<'_>) {
        in_run(|run, world| {
            discard_if_yield_was_lost(run, world);
            match end {
                BodyEnd::Returned => run.begin_draining(),
                BodyEnd::Failed(text) => run.fail(Fault::error(text.to_owned())),
                BodyEnd::Panicked(message) => {
                    let place = run.config.site.into();
                    let unseen = || Fault::at(FailureKind::Panic, [place], message.to_owned());
                    run.fail(world.panics.take_cause().unwrap_or_else(unseen));
                }
            }
        });
    }

    fn begin_teardown(&self) {
        in_run(|run, _| run.begin_teardown());
    }

    fn wait(&self, progress: &mut dyn FnMut(u64)) -> RunEnd {
        let Outcome { ended, is_frozen } =
            self.launch.wait(|steps| progress(if self.is_resting() { 0 } else { steps }));
        let result = serde_json::to_string(&ended.result).expect(SAME_FORMAT);
        RunEnd { result: Foreign::new(result.into_boxed_str()), is_blocked_for_good: is_frozen }
    }
}

/// Does nothing once the run is over.
fn in_run(work: impl FnOnce(&mut Run, &mut World)) {
    enter(|| with_world(work));
}
