//! Looks for an order in which calls, begun one at a time, come to what they came to together.
//!
//! A state cannot be copied, so each order has to be made from the start. This search says which one
//! it needs next, and rules out all those that begin as a wrong one does.
//!
//! - A call comes after each that had returned before it began.
//! - A call that waits is left waiting while the next begins, as the two ends of a rendezvous need.
//! - A dropped call is left out, or may come anywhere after its beginning if it can take effect.
//! - The calls that never returned come last, and must wait there.
//! - A call that never returned or was dropped may have been in the way of others, as one that is
//!   first in line for a permit is. So those that overlap it may give other results, and may then
//!   have had no effect.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    operation::Call,
    record::{Moment, Outcome, Record},
};

/// The orders that have been made, each with the records of its calls.
#[derive(Clone, Default)]
pub(super) struct Tried(BTreeMap<Vec<Call>, Vec<Record>>);

impl Tried {
    pub fn add(&mut self, order: Vec<Call>, records: Vec<Record>) {
        self.0.insert(order, records);
    }

    pub fn orders(&self) -> impl Iterator<Item = &[Call]> + Clone {
        self.0.keys().map(Vec::as_slice)
    }

    pub fn first(&self) -> &[Call] {
        self.orders().next().unwrap_or_default()
    }

    /// The records of an order that begins with `start`.
    pub fn beginning_with(&self, start: &[Call]) -> Option<&[Record]> {
        let (order, records) = self.0.range(start.to_vec()..).next()?;
        order.starts_with(start).then_some(records)
    }
}

pub(super) enum Progress {
    /// The search goes on once this order has been made.
    Needs(Vec<Call>),
    Found,
    /// There is no such order.
    Exhausted(Option<Mismatch>),
}

/// Where the order that got furthest went wrong.
pub(super) struct Mismatch {
    /// The call's place among the history's records.
    pub index: usize,
    /// What came of it in that order.
    pub made: Record,
    depth: usize,
}

/// The start of an order, as indices of the history's records.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Start {
    placed: Vec<usize>,
    left_out: BTreeSet<usize>,
}

pub(super) struct OrderSearch<'a> {
    history: &'a [Record],
    /// The starts that are still to be looked at, with the most likely one last.
    open: Vec<Start>,
    seen: BTreeSet<Start>,
    nearest: Option<Mismatch>,
}

impl<'a> OrderSearch<'a> {
    pub fn new(history: &'a [Record]) -> Self {
        Self { history, open: vec![Start::default()], seen: BTreeSet::new(), nearest: None }
    }

    pub fn go_on(&mut self, tried: &Tried) -> Progress {
        while let Some(start) = self.open.pop() {
            let known = tried.beginning_with(&self.calls_of(&start));
            let Some(known) = known.or(start.placed.is_empty().then_some(&[])) else {
                let order = self.calls_of(&self.completed(start.clone()));
                self.open.push(start);
                return Progress::Needs(order);
            };
            let so_far = as_they_stand(known, start.placed.len());
            if self.explores(&start, &so_far) {
                return Progress::Found;
            }
        }
        Progress::Exhausted(self.nearest.take())
    }

    /// Whether `start` explains the history. If not, this opens the starts that may follow it.
    fn explores(&mut self, start: &Start, so_far: &[Record]) -> bool {
        let pairs = || start.placed.iter().copied().zip(so_far);
        if let Some((last, made)) = pairs().next_back()
            && self.may_have_been_hindered(last)
            && !made.gives_the_same_as(&self.history[last])
        {
            let mut without = start.clone();
            without.left_out.extend(without.placed.pop());
            self.open_new(without);
        }
        if let Some((index, made)) = pairs().find(|&(index, made)| !self.may_come_to(index, made)) {
            self.note_mismatch(index, made, so_far.len());
            return false;
        }
        let is_late =
            |&(index, made): &(usize, &Record)| made.waits() && !self.history[index].waits();
        let late = Vec::from_iter(pairs().filter(is_late));
        if late.is_empty() && self.missing(start).next().is_none() {
            return true;
        }
        if let Some(&(index, made)) = late.first() {
            self.note_mismatch(index, made, so_far.len());
        }
        let may_begin = |&next: &usize| {
            late.iter().all(|&(index, _)| !self.history[index].precedes(&self.history[next]))
        };
        for next in Vec::from_iter(self.candidates(start).into_iter().filter(may_begin).rev()) {
            let mut longer = start.clone();
            longer.placed.push(next);
            self.open_new(longer);
        }
        false
    }

    /// Whether the call `index` may come to what it has in an order. One that waits may yet return.
    fn may_come_to(&self, index: usize, made: &Record) -> bool {
        let record = &self.history[index];
        match (&record.outcome, &made.outcome) {
            (_, Outcome::Waits) | (Outcome::Dropped { .. }, Outcome::Returned(_)) => true,
            (Outcome::Returned(_), Outcome::Returned(_)) => {
                made.gives_the_same_as(record) || self.may_have_been_hindered(index)
            }
            _ => false,
        }
    }

    fn may_have_been_hindered(&self, index: usize) -> bool {
        let record = &self.history[index];
        let hinders = |other: &Record| other.value().is_none() && other.overlaps(record);
        record.value().is_some() && self.history.iter().any(hinders)
    }

    fn unplaced(&self, start: &Start) -> impl Iterator<Item = usize> {
        let is_unplaced =
            |index: &usize| !start.placed.contains(index) && !start.left_out.contains(index);
        (0..self.history.len()).filter(is_unplaced)
    }

    /// The calls that an order must have, and that `start` lacks.
    fn missing(&self, start: &Start) -> impl Iterator<Item = usize> {
        self.unplaced(start)
            .filter(|&at| !matches!(self.history[at].outcome, Outcome::Dropped { .. }))
    }

    /// The calls that may come next, with the one that ended first at the front.
    fn candidates(&self, start: &Start) -> Vec<usize> {
        let missing = Vec::from_iter(self.missing(start).map(|index| &self.history[index]));
        let is_at_the_end = start.placed.iter().any(|&index| self.history[index].waits());
        let may_come = |record: &Record| match record.outcome {
            Outcome::Waits => missing.iter().all(|other| other.waits()),
            Outcome::Dropped { may_take_effect } if is_at_the_end || !may_take_effect => false,
            _ => !missing.iter().any(|other| other.precedes(record)),
        };
        let mut candidates =
            Vec::from_iter(self.unplaced(start).filter(|&at| may_come(&self.history[at])));
        // Most dropped calls have had no effect.
        candidates.sort_by_key(|&at| (self.history[at].value().is_none(), self.history[at].ended));
        candidates
    }

    /// The most likely whole order that begins with `start`.
    fn completed(&self, mut start: Start) -> Start {
        loop {
            let missing = Vec::from_iter(self.missing(&start));
            match self.candidates(&start).into_iter().find(|next| missing.contains(next)) {
                Some(next) => start.placed.push(next),
                None => return start,
            }
        }
    }

    fn calls_of(&self, start: &Start) -> Vec<Call> {
        start.placed.iter().map(|&index| self.history[index].call).collect()
    }

    fn open_new(&mut self, start: Start) {
        self.open.extend(self.seen.insert(start.clone()).then_some(start));
    }

    fn note_mismatch(&mut self, index: usize, made: &Record, depth: usize) {
        // A dropped call need not be in the order at all, so it is never what is wrong.
        let is_dropped = matches!(self.history[index].outcome, Outcome::Dropped { .. });
        if !is_dropped && self.nearest.as_ref().is_none_or(|nearest| nearest.depth < depth) {
            self.nearest = Some(Mismatch { index, made: made.clone(), depth });
        }
    }
}

/// The first `count` of an order's records, as they stood before the next call began.
fn as_they_stand(records: &[Record], count: usize) -> Vec<Record> {
    let now = records.get(count).map_or(Moment::MAX, |next| next.began);
    let as_it_stands = |record: &Record| match record.ended < now {
        true => record.clone(),
        false => Record { ended: Moment::MAX, outcome: Outcome::Waits, ..record.clone() },
    };
    records[..count].iter().map(as_it_stands).collect()
}
