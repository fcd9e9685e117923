//! Makes the runs of one diagnosis, and keeps its budget.

use crate::{
    executor::{Request, RunResult, Runner},
    report::{BugKey, Choices, FailureKind, Fault, Trace},
    strategy::Plan,
};

/// The steps that the experiments on one failure may take.
const BUDGET: u64 = 400_000;
/// What starting a run costs, in steps.
const COST_OF_A_RUN: u64 = 200;

/// A recorded run.
#[derive(Clone)]
pub(super) struct Specimen {
    pub trace: Trace,
    pub result: RunResult,
}

impl Specimen {
    pub fn fault(&self) -> Option<&Fault> {
        self.result.fault.as_deref()
    }

    pub fn passes(&self) -> bool {
        self.fault().is_none()
    }

    pub fn choices(&self, seed: u64) -> Option<Choices> {
        self.trace.choices(self.result.notices.seeded_data.then_some(seed))
    }
}

pub(super) struct Lab<'a> {
    runner: &'a mut dyn Runner,
    /// Every run has the failing run's seed, and so its test data.
    pub seed: u64,
    pub bug: BugKey,
    spent: u64,
    has_refused: bool,
}

impl<'a> Lab<'a> {
    pub fn new(runner: &'a mut dyn Runner, seed: u64, bug: BugKey) -> Self {
        Self { runner, seed, bug, spent: 0, has_refused: false }
    }

    /// A run that is made whatever the budget.
    pub fn run(&mut self, request: Request) -> Specimen {
        let mut result = self.runner.run(request);
        Specimen { trace: result.trace.take().map(|trace| *trace).unwrap_or_default(), result }
    }

    /// `None` once the budget is spent.
    pub fn experiment(&mut self, plan: Plan) -> Option<Specimen> {
        self.experiment_with_seed(self.seed, plan)
    }

    pub fn experiment_with_seed(&mut self, seed: u64, plan: Plan) -> Option<Specimen> {
        self.has_refused |= self.spent >= BUDGET;
        if self.has_refused {
            return None;
        }
        let specimen = self.run(Request::recorded(seed, plan));
        let timed_out =
            specimen.fault().is_some_and(|fault| fault.key.kind == FailureKind::Timeout);
        self.spent += if timed_out { BUDGET } else { COST_OF_A_RUN + specimen.result.steps };
        Some(specimen)
    }

    /// Whether an experiment went unmade for lack of budget.
    pub fn is_spent(&self) -> bool {
        self.has_refused
    }

    pub fn is_same_bug(&self, specimen: &Specimen) -> bool {
        specimen.fault().is_some_and(|fault| fault.key == self.bug)
    }
}
