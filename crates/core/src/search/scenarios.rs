//! How a seeded run fills the slots of its scenarios.
//!
//! Each run draws a shape of its own. A large scenario has more pairs of calls that could race, but
//! in a small one no later call heals the harm, as a second `notify` does a lost wake-up.

use super::{Choice, SeededRng, Stream};
use crate::model::{Caller, ChoiceKind, Slot};

const ALL: u8 = u8::MAX;
/// Most bugs need only two calls at once.
const CROWDS: [Crowd; 7] = [
    Crowd::PAIR,
    Crowd::PAIR,
    Crowd::PAIR,
    Crowd { callers: 2, calls: ALL },
    Crowd { callers: ALL, calls: 1 },
    Crowd { callers: ALL, calls: ALL },
    Crowd { callers: ALL, calls: ALL },
];
/// A run fills only so many of the slots before the others, and of those after.
const SLOTS_BEFORE: [u8; 4] = [0, 0, 1, ALL];
const SLOTS_AFTER: [u8; 4] = [2, ALL, ALL, ALL];
/// Of the slots that a run may fill, other than each caller's first, one in so many stays empty.
const GAPS: u64 = 5;
/// Most races need calls that meet, such as two of one operation on one key. So a run draws only so
/// many operations for its callers, and so many arguments, and then keeps to those.
const OPERATIONS: [u8; 6] = [1, 2, ALL, ALL, ALL, ALL];
const ARGUMENTS: [u8; 5] = [1, 1, 2, ALL, ALL];

/// The most callers that a run has, and the most calls of each.
#[derive(Clone, Copy)]
struct Crowd {
    callers: u8,
    calls: u8,
}

impl Crowd {
    const PAIR: Self = Self { callers: 2, calls: 1 };
}

pub(super) struct Scenarios {
    /// Draws the calls that may race, and those that lead up to them.
    rng: SeededRng,
    /// Draws the calls that come after, so that the same race is looked at in other ways.
    rng_after: SeededRng,
    slots_before: u8,
    crowd: Crowd,
    slots_after: u8,
    operations: Palette,
    arguments: Palette,
}

/// The answers that a run keeps to, once it has drawn `size` of them.
struct Palette {
    size: u8,
    answers: Vec<u64>,
}

impl Scenarios {
    /// The scenarios of the run with `seed`. Up to the calls that come after, they are those of the run
    /// with `borrowed_from`.
    pub fn new(seed: u64, borrowed_from: u64) -> Self {
        let mut rng = SeededRng::new(borrowed_from, Stream::Kind(ChoiceKind::Operation));
        let mut rng_after = SeededRng::new(seed, Stream::Kind(ChoiceKind::Argument));
        Self {
            operations: Palette { size: rng.pick(&OPERATIONS), answers: Vec::new() },
            arguments: Palette { size: rng.pick(&ARGUMENTS), answers: Vec::new() },
            slots_before: rng.pick(&SLOTS_BEFORE),
            crowd: rng.pick(&CROWDS),
            slots_after: rng_after.pick(&SLOTS_AFTER),
            rng,
            rng_after,
        }
    }

    pub fn roll(&mut self, choice: &Choice) -> u64 {
        let Slot { caller, index } = Slot::from_context(choice.context);
        let (may_fill, rng) = match caller {
            Caller::Before => (index < self.slots_before, &mut self.rng),
            Caller::Concurrent(number) => {
                (number < self.crowd.callers && index < self.crowd.calls, &mut self.rng)
            }
            Caller::After => (index < self.slots_after, &mut self.rng_after),
        };
        match choice.kind {
            _ if !may_fill => 0,
            // What a call has done to one key may show only in another.
            ChoiceKind::Argument if caller == Caller::After && rng.one_in(2) => {
                rng.below(choice.options)
            }
            ChoiceKind::Argument => self.arguments.draw(choice.options, rng),
            _ if index > 0 && rng.one_in(GAPS) => 0,
            _ if caller.is_concurrent() => 1 + self.operations.draw(choice.options - 1, rng),
            _ => 1 + rng.below(choice.options - 1),
        }
    }
}

impl Palette {
    fn draw(&mut self, count: u64, rng: &mut SeededRng) -> u64 {
        // A test's next check may have fewer to choose from.
        self.answers.retain(|&answer| answer < count);
        let index = rng.below(self.size.into()) as usize;
        self.answers.get(index).copied().unwrap_or_else(|| {
            self.answers.push(rng.below(count));
            self.answers[self.answers.len() - 1]
        })
    }
}
