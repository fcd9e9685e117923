//! What `sometimes` has been told.

use std::collections::BTreeMap;

use super::place::Place;

/// The conditions of one run, or of a campaign, by label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Conditions(BTreeMap<String, Condition>);

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Condition {
    /// Where it was first checked.
    place: Place,
    was_true: bool,
}

impl Conditions {
    /// Later labels are ignored, to bound memory.
    const MOST_LABELS: usize = 1_000;

    /// Notes one check of the condition `label`.
    pub fn note(&mut self, label: &str, place: &Place, is_true: bool) {
        if let Some(known) = self.0.get_mut(label) {
            known.was_true |= is_true;
        } else if self.0.len() < Self::MOST_LABELS {
            self.0.insert(label.to_owned(), Condition { place: place.clone(), was_true: is_true });
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(label, one)| self.note(label, &one.place, one.was_true));
    }

    /// Names each condition that was never true, as in `"the cache is hit" at tests/cache.rs:7`.
    pub fn never_true(&self) -> Vec<String> {
        let unmet = self.0.iter().filter(|(_, condition)| !condition.was_true);
        unmet.map(|(label, condition)| format!("{label:?} at {}", condition.place)).collect()
    }
}
