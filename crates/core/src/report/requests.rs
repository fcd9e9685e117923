//! What the requests of a failing run to its servers show, beside a racing pair.

use super::Diagnosis;
use crate::model::{Call, Step, Trace};

/// A request that the failing run sends later than the passing one does.
pub(super) struct Overtaken<'a> {
    pub late: &'a Step,
    /// The requests that come before it only in the failing run. There is at least one.
    pub meanwhile: Vec<&'a Step>,
}

impl Diagnosis {
    /// The requests that wait for each other's locks, unless the passing run has those too.
    pub(super) fn deadlocked_requests(&self) -> Vec<&Step> {
        let is_usual = self.passing.iter().any(|passing| deadlocked(passing).next().is_some());
        deadlocked(&self.failing).filter(|_| !is_usual).collect()
    }

    /// The first request that is overtaken. Where the clock parts two requests, no swap can show that.
    pub(super) fn overtaken_request(&self) -> Option<Overtaken<'_>> {
        let is_same = |one: &Step, other: &Step| one.start().calls == other.start().calls;
        let failing = Vec::from_iter(with_effects(&self.failing));
        let mut pairs = with_effects(self.passing.as_ref()?).zip(&failing).enumerate();
        let (fork, (usual, _)) =
            pairs.find(|(_, (usual, own))| usual.lane != own.lane || !is_same(usual, own))?;
        let later = || failing.iter().enumerate().skip(fork + 1).filter(|it| is_same(it.1, usual));
        let (index, late) =
            later().find(|it| it.1.lane == usual.lane).or_else(|| later().next())?;
        Some(Overtaken { late, meanwhile: failing[fork..index].to_vec() })
    }

    /// The statement that the failing run sends from `line`.
    pub(super) fn statement_at(&self, line: &Call) -> Option<&str> {
        let request = with_effects(&self.failing).find(|step| step.focus().lead() == line)?;
        Some(&request.route.statement.as_ref()?.text)
    }
}

fn with_effects(trace: &Trace) -> impl Iterator<Item = &Step> {
    trace.steps.iter().filter(|step| step.route.statement.as_ref().is_some_and(|it| it.has_effect))
}

fn deadlocked(trace: &Trace) -> impl Iterator<Item = &Step> {
    trace
        .steps
        .iter()
        .filter(|step| step.route.statement.as_ref().is_some_and(|it| it.is_deadlocked))
}
