//! Orders the steps that are not worth exploring, such as those in which an `Operations` is judged.
//!
//! Its answers are the same in every run that does the same here, so no schedule needs them. They
//! vary from one to the next, so code whose results depend on them shows that when it is repeated.

use super::{Choice, SeededRng};
use crate::model::{ChoiceKind, LaneId, Role};

#[derive(Default)]
pub(super) struct OffRecord {
    rng: SeededRng,
    ready: Vec<LaneId>,
}

impl OffRecord {
    pub fn add(&mut self, lane: LaneId) {
        self.ready.push(lane);
    }

    pub fn withdraw(&mut self, lane: LaneId) {
        self.ready.retain(|&other| other != lane);
    }

    pub fn next(&mut self) -> Option<LaneId> {
        let index = (!self.ready.is_empty()).then(|| self.rng.below(self.ready.len() as u64))?;
        Some(self.ready.swap_remove(index as usize))
    }

    /// Nothing is stopped, held up, dropped or broken.
    pub fn answer(&mut self, choice: &Choice) -> u64 {
        let has_no_plain_way =
            choice.kind.role() == Role::Branch || choice.kind == ChoiceKind::Settler;
        if has_no_plain_way { self.rng.below(choice.options) } else { 0 }
    }
}
