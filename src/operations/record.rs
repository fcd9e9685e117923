//! What has come of one call.

use interleavings_core::model::Caller;

use super::operation::{Call, SharedValue, Value, shown};

/// Counts the beginnings and ends of an execution's calls.
pub(super) type Moment = usize;

#[derive(Clone)]
pub(super) struct Record {
    pub caller: Caller,
    pub call: Call,
    pub began: Moment,
    /// It is `Moment::MAX` while the call waits.
    pub ended: Moment,
    pub outcome: Outcome<SharedValue>,
}

#[derive(Clone)]
pub(super) enum Outcome<V> {
    Returned(V),
    Dropped { may_take_effect: bool },
    Panicked { message: String },
    Waits,
}

impl Outcome<Box<dyn Value>> {
    pub fn shared(self) -> Outcome<SharedValue> {
        match self {
            Self::Returned(value) => Outcome::Returned(value.into()),
            Self::Dropped { may_take_effect } => Outcome::Dropped { may_take_effect },
            Self::Panicked { message } => Outcome::Panicked { message },
            Self::Waits => Outcome::Waits,
        }
    }
}

impl Record {
    pub fn value(&self) -> Option<&SharedValue> {
        if let Outcome::Returned(value) = &self.outcome { Some(value) } else { None }
    }

    pub fn waits(&self) -> bool {
        matches!(self.outcome, Outcome::Waits)
    }

    pub fn panic(&self) -> Option<&str> {
        if let Outcome::Panicked { message } = &self.outcome { Some(message) } else { None }
    }

    /// Whether it had returned before `other` began. A dropped call may take effect at any later time.
    pub fn precedes(&self, other: &Self) -> bool {
        self.value().is_some() && self.ended < other.began
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.began < other.ended && other.began < self.ended
    }

    /// Whether both have returned, with equal results.
    pub fn gives_the_same_as(&self, other: &Self) -> bool {
        self.value().zip(other.value()).is_some_and(|(ours, theirs)| (**ours).equals(&**theirs))
    }

    /// What the call does, to follow it in a sentence.
    pub fn predicate(&self) -> String {
        match &self.outcome {
            Outcome::Returned(value) => format!("gives {}", shown(value)),
            Outcome::Dropped { .. } => "is dropped".to_owned(),
            Outcome::Panicked { .. } => "panics".to_owned(),
            Outcome::Waits => "never returns".to_owned(),
        }
    }
}
