//! Keeps a run that no seed steers from giving the plain answer for ever, since a loop may be
//! waiting for another.
//!
//! The answers that it asks for are recorded as departures like any others. So the plain answer is
//! still 0, and a schedule replays as it was recorded.

use super::Choice;
use crate::model::{Role, mix};

/// After each stretch of this many plain answers comes a burst of random ones. They are kept few,
/// so that a run that really spins can still be recorded.
const STRETCH: u64 = 1_000;
const BURST: u64 = 16;
/// This shorter stretch replaces the first one once the step limit is in sight.
const LATE_STRETCH: u64 = 8;

#[derive(Default)]
pub(super) struct Fairness {
    /// How many choices that a loop could wait on have come since one was last forced.
    streak: u64,
}

impl Fairness {
    /// Whether the plain answer must give way to [`random_answer`].
    pub fn is_due(&self, choice: &Choice, is_late: bool) -> bool {
        let role = choice.kind.role();
        let is_early_burst =
            is_late && role == Role::Branch && (LATE_STRETCH..STRETCH).contains(&self.streak);
        is_early_burst || (can_be_waited_on(role) && self.streak % (STRETCH + BURST) >= STRETCH)
    }

    pub fn note(&mut self, choice: &Choice, is_forced: bool) {
        if can_be_waited_on(choice.kind.role()) {
            self.streak = if is_forced { 0 } else { self.streak + 1 };
        }
    }
}

fn can_be_waited_on(role: Role) -> bool {
    matches!(role, Role::Branch | Role::Abandon)
}

/// An answer that depends only on the choice's index, so that runs that share a prefix agree on it.
pub(super) fn random_answer(choice: &Choice, index: u64) -> u64 {
    mix(mix(mix(0, index), 0), 0) % choice.options
}
