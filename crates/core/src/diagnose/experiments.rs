//! Makes the runs of one diagnosis, and keeps its budget.

use std::time::Instant;

use crate::{
    executor::{RunRequest, RunResult, Runner},
    model::{BugKey, Choices, Departure, FailureKind, Fault, StepKey, Trace},
    search::Plan,
};

/// The experiments on one failure may take as many steps as this many runs like it, within bounds.
const RUNS_IN_BUDGET: u64 = 200;
const LEAST_BUDGET: u64 = 500_000;
const MOST_BUDGET: u64 = 2_000_000;
/// What starting a run costs, in steps.
const COST_OF_A_RUN: u64 = 200;

/// A run of the campaign, which diagnosis can make again.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The run's seed, which also gives its test data.
    pub seed: u64,
    /// Where the run's choices came from.
    pub plan: Plan,
    /// The hash of the run's order, which a faithful repeat has too.
    pub order: u64,
    /// How many steps the run took, or 0 if it crashed before it could say.
    pub steps: u64,
}

/// The bug that is being diagnosed.
pub(super) struct Target {
    pub key: BugKey,
    /// The campaign's other bugs. An error whose wording is none of theirs is taken for this one.
    pub others: Vec<BugKey>,
}

#[derive(Clone)]
pub(super) struct RecordedRun {
    pub trace: Trace,
    pub result: RunResult,
}

impl RecordedRun {
    pub fn fault(&self) -> Option<&Fault> {
        self.result.fault.as_deref()
    }

    pub fn passes(&self) -> bool {
        self.result.has_passed()
    }

    /// Whether the machine's clock ended the run, at a step that no seed decides.
    pub fn has_timed_out(&self) -> bool {
        self.fault().is_some_and(|fault| fault.key.kind == FailureKind::Timeout)
    }

    /// Whether both pass, or both fail in one way.
    pub fn ends_like(&self, other: &Self) -> bool {
        match (self.fault(), other.fault()) {
            (Some(ours), Some(theirs)) => ours.key.is_like(&theirs.key),
            (ours, theirs) => ours == theirs,
        }
    }

    pub fn choices(&self, seed: u64) -> Option<Choices> {
        self.trace.choices(self.result.notices.seeded_data.then_some(seed))
    }

    pub fn forced_choices(&self) -> usize {
        self.trace.departures.len()
    }

    pub fn network_faults(&self) -> usize {
        self.trace.departures.iter().filter(|one| one.position.kind.is_network_fault()).count()
    }

    pub fn order(&self) -> Vec<StepKey> {
        self.trace.order().collect()
    }

    /// The run's departures, other than switches of lane.
    pub fn answers(&self) -> Vec<Departure> {
        self.trace.departures.iter().filter(|one| !one.is_switch()).cloned().collect()
    }

    /// A plan that makes this run again.
    pub fn plan(&self) -> Plan {
        Plan::Replay(self.trace.choices(None).unwrap_or_default())
    }

    /// A plan that takes this run's steps in another order, and makes every other choice the same.
    pub fn reordered(&self, order: Vec<StepKey>) -> Plan {
        Plan::Guided { order, answers: self.answers() }
    }

    /// A plan with all of this run's departures, except `count` of them from `start` on.
    pub fn without(&self, start: usize, count: usize) -> Plan {
        let all = &self.trace.departures;
        Plan::Edited([&all[..start], &all[all.len().min(start + count)..]].concat())
    }
}

pub(super) struct Experimenter<'a> {
    runner: &'a mut dyn Runner,
    /// Every run has the failing run's seed, and so its test data.
    pub seed: u64,
    target: Target,
    budget: u64,
    steps_left: u64,
    deadline: Option<Instant>,
    /// The step limit of experiments, where it is not the harness's.
    pub max_steps: Option<u64>,
    /// An experiment went unmade for lack of budget.
    pub stopped_early: bool,
}

impl<'a> Experimenter<'a> {
    /// Makes an experimenter whose experiments take at most about `most_steps`.
    pub fn new(
        runner: &'a mut dyn Runner,
        origin: &Origin,
        target: Target,
        most_steps: u64,
    ) -> Self {
        let wanted = origin.steps.saturating_mul(RUNS_IN_BUDGET).clamp(LEAST_BUDGET, MOST_BUDGET);
        let (seed, budget) = (origin.seed, wanted.min(most_steps));
        Self {
            deadline: runner.deadline(),
            runner,
            seed,
            target,
            budget,
            steps_left: budget,
            max_steps: None,
            stopped_early: false,
        }
    }

    pub fn spent(&self) -> u64 {
        self.budget - self.steps_left
    }

    /// Makes a run, even if the budget is spent.
    pub fn run(&mut self, request: RunRequest) -> RecordedRun {
        let mut result = self.runner.run(request);
        RecordedRun { trace: result.trace.take().map(|trace| *trace).unwrap_or_default(), result }
    }

    /// Makes a run that follows `plan`, or gives `None` once the budget is spent.
    pub fn experiment(&mut self, plan: Plan) -> Option<RecordedRun> {
        self.experiment_with_seed(self.seed, plan)
    }

    pub fn experiment_with_seed(&mut self, seed: u64, plan: Plan) -> Option<RecordedRun> {
        if self.steps_left == 0 || is_past(self.deadline) {
            self.stopped_early = true;
            return None;
        }
        let run =
            self.run(RunRequest { max_steps: self.max_steps, ..RunRequest::recorded(seed, plan) });
        let is_too_slow = run.has_timed_out() && self.deadline.is_none();
        let cost = if is_too_slow { u64::MAX } else { COST_OF_A_RUN + run.result.steps };
        self.steps_left = self.steps_left.saturating_sub(cost);
        Some(run)
    }

    /// Lets `work` spend only `percent` of what is left, so that it cannot starve what follows.
    pub fn with_share<T>(&mut self, percent: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let set_aside = self.steps_left * (100 - percent) / 100;
        let (deadline, now) = (self.deadline, Instant::now());
        self.steps_left -= set_aside;
        self.deadline = deadline.map(|end| now + end.duration_since(now) * percent as u32 / 100);
        let value = work(self);
        (self.steps_left, self.deadline) = (self.steps_left + set_aside, deadline);
        value
    }

    pub fn is_same_bug(&self, run: &RecordedRun) -> bool {
        let Target { key, others } = &self.target;
        run.fault().is_some_and(|fault| fault.key.is_like(key) && !others.contains(&fault.key))
    }
}

pub(super) fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
