//! How a seeded run fills the slots of its scenarios.
//!
//! Each run draws a shape of its own. A large scenario has more pairs of calls that could race, but
//! in a small one no later call heals the harm, as a second `notify` does a lost wake-up.

use super::{Choice, SeededRng, Stream};
use crate::model::{Caller, ChoiceKind, Slot};

const ALL: u8 = u8::MAX;
/// A run fills only so many of the slots before the others, of each caller's, and of those after.
const SLOTS_BEFORE: [u8; 4] = [0, 0, 1, ALL];
const SLOTS_OF_A_CALLER: [u8; 3] = [1, ALL, ALL];
const SLOTS_AFTER: [u8; 4] = [0, 2, ALL, ALL];
const CALLERS: [u8; 2] = [2, ALL];
/// One in so many of the slots that a run may fill stays empty all the same.
const GAPS: u64 = 8;
/// Most races need two calls that are alike. So a slot may get the answer of an earlier one, with one
/// of these chances in ten.
const ECHOES: [u64; 4] = [0, 0, 3, 6];

pub(super) struct Scenarios {
    rng: SeededRng,
    slots_before: u8,
    slots_of_a_caller: u8,
    slots_after: u8,
    callers: u8,
    operations: Echo,
    arguments: Echo,
}

/// The answers of one kind so far.
struct Echo {
    chance: u64,
    earlier: Vec<u64>,
}

impl Scenarios {
    pub fn new(seed: u64) -> Self {
        let mut rng = SeededRng::new(seed, Stream::Kind(ChoiceKind::Operation));
        let mut echo = || Echo { chance: rng.pick(&ECHOES), earlier: Vec::new() };
        Self {
            operations: echo(),
            arguments: echo(),
            slots_before: rng.pick(&SLOTS_BEFORE),
            slots_of_a_caller: rng.pick(&SLOTS_OF_A_CALLER),
            slots_after: rng.pick(&SLOTS_AFTER),
            callers: rng.pick(&CALLERS),
            rng,
        }
    }

    pub fn roll(&mut self, choice: &Choice) -> u64 {
        if !self.may_fill(Slot::from_context(choice.context)) {
            0
        } else if choice.kind == ChoiceKind::Argument {
            self.arguments.draw(choice.options, &mut self.rng)
        } else if self.rng.one_in(GAPS) {
            0
        } else {
            1 + self.operations.draw(choice.options - 1, &mut self.rng)
        }
    }

    fn may_fill(&self, Slot { caller, index }: Slot) -> bool {
        match caller {
            Caller::Before => index < self.slots_before,
            Caller::Concurrent(number) => number < self.callers && index < self.slots_of_a_caller,
            Caller::After => index < self.slots_after,
        }
    }
}

impl Echo {
    fn draw(&mut self, count: u64, rng: &mut SeededRng) -> u64 {
        // A test's next check may have fewer to choose from.
        self.earlier.retain(|&earlier| earlier < count);
        let is_echo = !self.earlier.is_empty() && rng.below(10) < self.chance;
        let answer = if is_echo { rng.pick(&self.earlier) } else { rng.below(count) };
        self.earlier.push(answer);
        answer
    }
}
