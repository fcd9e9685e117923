//! Runs a subset of a run's departures. They are found by position and not by count, so that
//! taking one away leaves the others where they were.

use super::{Choice, Question, Strategy};
use crate::model::{Departure, LaneId, Map, Position};

pub(super) struct Edited(Map<Position, Departure>);

impl Edited {
    pub fn new(departures: &[Departure]) -> Self {
        Self(
            departures
                .iter()
                .map(|departure| (departure.position.in_any_run(), departure.clone()))
                .collect(),
        )
    }
}

impl Strategy for Edited {
    fn next(&mut self, question: Question<'_>) -> Option<LaneId> {
        question.plain.lane_of(self.0.get(&question.position)?.lane)
    }

    fn answer(&mut self, question: Question<'_>, _: &Choice) -> Option<u64> {
        let departure = self.0.get(&question.position.in_any_run());
        departure.map(|departure| departure.answer).or(question.fair_answer)
    }
}
