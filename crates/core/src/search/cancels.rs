//! When an aimed run drops the futures that may be cancelled.
//!
//! A call to a server waits only once, while much happens at the other end. So a drop is put off for
//! some steps, and comes at any point of that work and not just at its start.

use super::{CancelPoint, Choice, Event, SeededRng, Stream};
use crate::model::ChoiceKind;

/// A run drops a future at one in so many of its awaits. Some drop hardly any, since a call that is
/// dropped shows no other bug.
const RARITIES: [u64; 7] = [2, 3, 3, 5, 10, 40, 1_000];
/// A drop is put off for fewer steps than one of these.
const LONGEST_DELAYS: [u64; 6] = [1, 8, 24, 48, 48, 160];

struct Delayed {
    event: Event,
    steps_left: u64,
}

pub(super) struct Cancels {
    rng: SeededRng,
    rarity: u64,
    delayed: Vec<Delayed>,
}

impl Cancels {
    pub fn new(seed: u64) -> Self {
        let mut rng = SeededRng::new(seed, Stream::Kind(ChoiceKind::Cancel));
        Self { rarity: rng.pick(&RARITIES), rng, delayed: Vec::new() }
    }

    pub fn answer(&mut self, choice: &Choice) -> u64 {
        // Dropping a future that never began has fewer answers, and shows less.
        let has_begun = choice.options == CancelPoint::ALL.len() as u64;
        let point = match self.rng.one_in(self.rarity * if has_begun { 1 } else { 4 }) {
            false => CancelPoint::NotHere,
            true if has_begun && self.rng.one_in(3) => CancelPoint::Woken,
            true => CancelPoint::Waiting,
        };
        point as u64
    }

    pub fn put_off(&mut self, event: Event) {
        let longest = self.rng.pick(&LONGEST_DELAYS);
        self.delayed.push(Delayed { event, steps_left: self.rng.below(longest) });
    }

    /// Counts a step, and gives a drop whose time has come.
    pub fn take_due(&mut self) -> Option<Event> {
        self.delayed.iter_mut().for_each(|it| it.steps_left = it.steps_left.saturating_sub(1));
        let due = self.delayed.iter().position(|it| it.steps_left == 0)?;
        Some(self.delayed.remove(due).event)
    }

    /// Gives any drop, for a run that has nothing else to do.
    pub fn take_any(&mut self) -> Option<Event> {
        self.delayed.pop().map(|delayed| delayed.event)
    }
}
