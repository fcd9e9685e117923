//! What a check has found, in words.

use interleavings_core::model::{Caller, History, Span};

use super::{
    operation::{Operation, shown},
    record::{Outcome, Record},
};

const LEAVE_OUT: &str = "Leave what varies out of the results, such as a random id, a time or the \
    order of a `HashMap`: return `id.is_ok()` in place of `id`, for example. Each new state must also \
    start afresh, and share no static, file or table with the last.";

pub(super) enum Flaw {
    /// No order explains the calls. In the nearest one, a call came to this.
    NoOrder(Option<Record>),
    /// One call came to each of these, in two equal orders.
    Unsteady([Record; 2]),
    /// A call has panicked.
    Panic,
}

/// A scenario that has failed.
pub(super) struct Finding {
    pub flaw: Flaw,
    pub records: Vec<Record>,
}

impl Finding {
    /// The message of the check's panic. `has_model` says who was the judge.
    pub fn message(&self, operations: &[Operation], has_model: bool) -> String {
        let table = self.history(operations);
        let sentence =
            |record: &Record| format!("`{}` {}", record.call.text(operations), record.predicate());
        match &self.flaw {
            Flaw::Unsteady([one, other]) => format!(
                "these operations cannot be checked, since their results differ between two equal \
                 sequential runs\n{} in one, and {} in the other.\n{LEAVE_OUT}",
                sentence(one),
                other.predicate(),
            ),
            Flaw::Panic => {
                let panics = self.records.iter().filter_map(|it| Some((it, it.panic()?)));
                let first = panics.min_by_key(|(record, _)| record.ended);
                let first =
                    first.map(|(record, message)| format!("{}: {message}", sentence(record)));
                format!("{}\n\n{table}", first.unwrap_or_default())
            }
            Flaw::NoOrder(nearest) => {
                let judge = if has_model { "on the model" } else { "one at a time" };
                let nearest =
                    nearest.iter().map(|it| format!("In the nearest order, {}.", sentence(it)));
                let remarks = Vec::from_iter(nearest.chain(self.remarks(operations, has_model)));
                format!(
                    "no order of these calls, made {judge}, gives these results\n\n{table}\n\n{}",
                    remarks.join("\n")
                )
            }
        }
    }

    fn remarks(&self, operations: &[Operation], has_model: bool) -> Vec<String> {
        let mut remarks = Vec::new();
        for record in &self.records {
            let Outcome::Dropped { may_take_effect } = record.outcome else { continue };
            let rule =
                if may_take_effect { "take effect wholly or not at all" } else { "have no effect" };
            let remark =
                format!("A dropped `{}` must {rule}.", operations[record.call.operation].name);
            remarks.extend((!remarks.contains(&remark)).then_some(remark));
        }
        if !has_model
            && self.records.is_sorted_by(Record::precedes)
            && !self.records.iter().any(|it| it.value().is_none())
        {
            remarks.push(
                "No two of these calls overlap. So a call returns before its work is done, or else a \
                 result is random now and then, and must be left out."
                    .to_owned(),
            );
        }
        remarks
    }

    /// The calls in words. The callers are numbered from 1, in the order in which they began.
    pub fn history(&self, operations: &[Operation]) -> History {
        let is_concurrent = |record: &Record| matches!(record.caller, Caller::Concurrent(_));
        let has_stages = self.records.iter().any(is_concurrent);
        let mut records = Vec::from_iter(&self.records);
        records.sort_by_key(|record| self.records.iter().position(|it| it.caller == record.caller));
        let (mut spans, mut number) = (Vec::new(), 0);
        for own in records.chunk_by(|one, next| one.caller == next.caller) {
            let caller = match own[0].caller {
                Caller::Before if has_stages => "before".to_owned(),
                Caller::After if has_stages => "after".to_owned(),
                _ => {
                    number += 1;
                    format!("caller {number}")
                }
            };
            spans.extend(own.iter().map(|record| Span {
                caller: caller.clone(),
                call: record.call.text(operations),
                outcome:
                    record.value().map_or(record.predicate(), |it| format!("-> {}", shown(it))),
                began: record.began,
                ended: (!record.waits()).then_some(record.ended),
            }));
        }
        History(spans)
    }
}
