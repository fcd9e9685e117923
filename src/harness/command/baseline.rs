//! The uncounted runs that come before a test is explored.

use std::time::{Duration, Instant};

use crate::{
    executor::{RunRequest, Runner},
    model::{Choices, FailureKind, Fault},
    strategy::Plan,
};

/// How many seeds are tried, and for how long, on a test that fails in the plain order.
const PROBES: u64 = 48;
const TIME_FOR_PROBES: Duration = Duration::from_secs(3);

/// What a test does in the plain order, which is the nearest to ordinary tokio's.
#[derive(Clone)]
pub(super) struct Baseline {
    pub fault: Option<Fault>,
    /// Whether there was ever more than one thing to do next.
    pub has_choices: bool,
    pub steps: u64,
    pub time: Duration,
}

impl Baseline {
    pub fn measure(runner: &mut dyn Runner) -> Self {
        let started = Instant::now();
        let result = runner.run(RunRequest::recorded(0, Plan::Replay(Choices::default())));
        Self {
            fault: result.fault.map(|fault| *fault),
            has_choices: result.trace.is_some_and(|trace| trace.last_choice.is_some()),
            steps: result.steps,
            time: started.elapsed(),
        }
    }

    /// Gives each later run what this one has learned.
    pub fn amend(&self, _request: &mut RunRequest) {}

    /// Whether one of the first few seeds passes. If so, failing in the plain order is a race.
    pub fn passes_in_another_order(&self, runner: &mut dyn Runner) -> bool {
        let started = Instant::now();
        (0..PROBES).take_while(|_| started.elapsed() < TIME_FOR_PROBES).any(|seed| {
            let mut request = RunRequest::seeded(seed);
            self.amend(&mut request);
            runner.run(request).fault.is_none()
        })
    }
}

/// Whether the run met one of our limits, and so might have passed had it gone on.
pub(super) fn is_unfinished(fault: &Fault) -> bool {
    matches!(fault.key.kind, FailureKind::Timeout | FailureKind::StepLimit)
}
