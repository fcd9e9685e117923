//! What a check has found, in words.

use interleavings_core::model::{Caller, History, Span};

use super::{
    operation::{Operation, shown},
    orders::{Mismatch, Tried},
    record::{Outcome, Record},
};

const LEAVE_OUT: &str = "Leave what varies out of the results, such as a random id, a time or the \
    order of a `HashMap`: return `id.is_ok()` in place of `id`, for example. Each new state must also \
    start afresh, and share no static, file or table with the last.";
const NO_OVERLAP: &str = "No two of these calls overlap. So a call returns before its work is done, \
    or else a result is random now and then, and must be left out.";

pub(super) enum Flaw {
    /// None of these `orders` explains the calls.
    NoOrder { nearest: Option<Mismatch>, orders: Tried },
    /// One call came to each of these, in two equal orders.
    Unsteady([Record; 2]),
    /// The call with this index has panicked.
    Panic { index: usize, message: String },
}

/// A scenario that has failed.
pub(super) struct FailedScenario {
    pub flaw: Flaw,
    /// Its calls, in the order in which they began.
    pub records: Vec<Record>,
}

impl FailedScenario {
    /// The message of the check's panic. `has_model` says who was the judge.
    pub fn message(&self, operations: &[Operation], has_model: bool) -> String {
        let table = self.history(operations);
        match &self.flaw {
            Flaw::Unsteady([one, other]) => {
                let (call, one, other) =
                    (one.call.text(operations), one.predicate(), other.predicate());
                format!(
                    "{}\n\n`{call}` {one} in one, and {other} in the other.\n{LEAVE_OUT}",
                    History::UNSTEADY
                )
            }
            Flaw::Panic { index, message } => {
                format!("{} panics: {message}\n\n{table}", self.name_call(*index, operations))
            }
            Flaw::NoOrder { nearest, .. } => {
                let judge = if has_model { "on the model" } else { "one at a time" };
                let nearest = nearest.iter().map(|Mismatch { index, made, .. }| {
                    let call = self.name_call(*index, operations);
                    format!("In the nearest order, {call} {}.", made.predicate())
                });
                let mut remarks = Vec::from_iter(nearest.chain(self.rules_for_drops(operations)));
                remarks.extend((!has_model && self.is_sequential()).then(|| NO_OVERLAP.to_owned()));
                let remarks = remarks.join("\n");
                format!(
                    "no order of these calls, made {judge}, gives these results\n\n{table}\n\n{remarks}"
                )
            }
        }
    }

    /// The calls in words.
    pub fn history(&self, operations: &[Operation]) -> History {
        let span = |record: &Record| Span {
            caller: self.name_caller(record.caller),
            call: record.call.text(operations),
            outcome: record.value().map_or(record.predicate(), |it| format!("-> {}", shown(it))),
            began: record.began,
            ended: (!record.waits()).then_some(record.ended),
        };
        let calls_of = |caller| self.records.iter().filter(move |record| record.caller == caller);
        History(self.callers().into_iter().flat_map(calls_of).map(span).collect())
    }

    /// The callers, in the order in which they began.
    fn callers(&self) -> Vec<Caller> {
        let mut callers = Vec::new();
        for Record { caller, .. } in &self.records {
            callers.extend((!callers.contains(caller)).then_some(*caller));
        }
        callers
    }

    fn name_caller(&self, caller: Caller) -> String {
        // A call that waits may last into the next stage, and its caller is then one of the crowd.
        let overlaps_another = |caller: Caller| {
            let (own, others): (Vec<_>, Vec<_>) =
                self.records.iter().partition(|it| it.caller == caller);
            own.iter().any(|own| others.iter().any(|other| own.overlaps(other)))
        };
        let mut numbered = self.callers();
        if numbered.iter().any(|it| it.is_concurrent()) {
            numbered.retain(|&it| it.is_concurrent() || overlaps_another(it));
        }
        match numbered.iter().position(|&it| it == caller) {
            Some(index) => format!("caller {}", index + 1),
            None if caller == Caller::Before => "before".to_owned(),
            None => "after".to_owned(),
        }
    }

    /// The call with this index, and where it stands in the table if others look the same.
    fn name_call(&self, index: usize, operations: &[Operation]) -> String {
        let Record { caller, call, .. } = self.records[index];
        let text = call.text(operations);
        if self.records.iter().filter(|other| other.call == call).count() == 1 {
            return format!("`{text}`");
        }
        let nth = self.records[..=index].iter().filter(|other| other.caller == caller).count();
        format!("`{text}` ({}, call {nth})", self.name_caller(caller))
    }

    fn rules_for_drops(&self, operations: &[Operation]) -> Vec<String> {
        let mut rules = Vec::new();
        for record in &self.records {
            let Outcome::Dropped { may_take_effect } = record.outcome else { continue };
            let rule =
                if may_take_effect { "take effect wholly or not at all" } else { "have no effect" };
            let rule =
                format!("A dropped `{}` must {rule}.", operations[record.call.operation].name);
            rules.extend((!rules.contains(&rule)).then_some(rule));
        }
        rules
    }

    fn is_sequential(&self) -> bool {
        self.records.is_sorted_by(Record::precedes)
            && self.records.iter().all(|it| it.value().is_some())
    }
}
