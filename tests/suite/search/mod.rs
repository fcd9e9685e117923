//! Strategies, seeds, jobs and shards.

mod campaigns;
mod exhaustive;
mod fairness;
mod generated;
mod golden;
mod portfolio;
mod seeds;

use std::{cell::RefCell, rc::Rc, sync::Mutex};

use interleavings::{Harness, Report, settle};

/// What happened in one run, in order.
#[derive(Clone, Default)]
struct Log(Rc<RefCell<String>>);

impl Log {
    fn note(&self, event: impl ToString) {
        self.0.borrow_mut().push_str(&event.to_string());
    }
}

struct Logged {
    report: Report,
    /// One for each run.
    logs: Vec<String>,
}

fn logged(harness: Harness, program: impl AsyncFn(Log) + Sync) -> Logged {
    let logs = Mutex::new(Vec::new());
    let report = harness.diagnose(false).explore(async || {
        let log = Log::default();
        program(log.clone()).await;
        settle().await;
        logs.lock().unwrap().push(log.0.take());
    });
    Logged { report: report.unwrap(), logs: logs.into_inner().unwrap() }
}
