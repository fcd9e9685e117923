//! Runs steps in a given order, to see what moving one of them does.

use std::{cmp::Reverse, collections::BinaryHeap, iter};

use super::{Choice, Event, Question, Strategy, edited::Edited};
use crate::model::{Departure, LaneId, LaneKey, Map, StepKey};

/// A lane that is held back is let go after this many steps, since others may be spinning on it.
const LONGEST_HOLD: u32 = 5_000;

/// Steps that the order does not name wait for those that it does, and then take the plain order.
/// If the order finishes with [`StepKey::end_of`] a lane, that lane's steps wait for all others.
pub(super) struct Guided {
    ranks: Map<StepKey, usize>,
    ready: BinaryHeap<Reverse<(usize, LaneId)>>,
    held_back: Option<LaneKey>,
    steps_held: u32,
    answers: Edited,
}

impl Guided {
    pub fn new(order: &[StepKey], answers: &[Departure]) -> Self {
        let end = order.last().filter(|&&last| last == StepKey::end_of(last.lane));
        Self {
            ranks: order.iter().copied().zip(0..).collect(),
            ready: BinaryHeap::new(),
            held_back: end.map(|end| end.lane),
            steps_held: 0,
            answers: Edited::new(answers),
        }
    }

    fn in_place_of_the_held_lane(&mut self, question: &Question<'_>) -> Option<LaneId> {
        let held = question.plain.lane_of(self.held_back?)?;
        self.steps_held += u32::from(question.plain.is_ready(held));
        if self.steps_held > LONGEST_HOLD || question.plain.choice() != Some(held) {
            return None;
        }
        question.plain.ready_lanes().find(|&lane| lane != held)
    }
}

impl Strategy for Guided {
    fn ready(&mut self, event: &Event) {
        if let Some(&rank) = self.ranks.get(&event.key) {
            self.ready.push(Reverse((rank, event.lane)));
        }
    }

    fn next(&mut self, question: Question<'_>) -> Option<LaneId> {
        let mut in_order = iter::from_fn(|| self.ready.pop()).map(|Reverse((_, lane))| lane);
        let named = in_order.find(|&lane| question.plain.is_ready(lane));
        named.or_else(|| self.in_place_of_the_held_lane(&question))
    }

    fn answer(&mut self, question: Question<'_>, choice: &Choice) -> Option<u64> {
        self.answers.answer(question, choice)
    }
}
