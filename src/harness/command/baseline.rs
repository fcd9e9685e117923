//! The uncounted runs that come before a test is explored.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    command_host::make_pilot_runs,
    executor::{RunRequest, Runner},
    model::{Briefing, FailureKind, Fault},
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
    briefing: Arc<Briefing>,
}

impl Baseline {
    pub fn measure(runner: &mut dyn Runner) -> Self {
        let pilots = make_pilot_runs(&mut |request| runner.run(request));
        Self {
            fault: pilots.plain.fault.map(|fault| *fault),
            has_choices: pilots.plain.observed.is_none_or(|observed| observed.has_choices),
            steps: pilots.plain.steps,
            time: pilots.time,
            briefing: pilots.briefing,
        }
    }

    /// Gives each later run what the pilots have learned.
    pub fn amend(&self, request: &mut RunRequest) {
        request.briefing = Some(Arc::clone(&self.briefing));
    }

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
