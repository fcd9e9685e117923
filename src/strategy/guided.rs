//! Runs steps in a given order, to see what moving one of them does.

use std::{collections::BTreeMap, iter};

use super::{Choice, Event, Question, Strategy, edited::Edited};
use crate::report::{Departure, LaneId, Map, Moment};

pub(super) struct Guided {
    ranks: Map<Moment, usize>,
    /// Steps that the order does not name wait for those that it does.
    ready: BTreeMap<usize, LaneId>,
    answers: Edited,
}

impl Guided {
    pub fn new(order: &[Moment], answers: &[Departure]) -> Self {
        let ranks = order.iter().copied().zip(0..).collect();
        Self { ranks, ready: BTreeMap::new(), answers: Edited::new(answers) }
    }
}

impl Strategy for Guided {
    fn ready(&mut self, event: &Event) {
        if let Some(&rank) = self.ranks.get(&event.moment) {
            self.ready.insert(rank, event.lane);
        }
    }

    fn next(&mut self, question: Question<'_>) -> Option<LaneId> {
        let mut in_order = iter::from_fn(|| self.ready.pop_first()).map(|(_, lane)| lane);
        in_order.find(|&lane| question.plain.is_ready(lane))
    }

    fn answer(&mut self, question: Question<'_>, choice: &Choice) -> Option<u64> {
        self.answers.answer(question, choice)
    }
}
