//! Replays a schedule.

use super::{Choice, Question, Strategy};
use crate::model::{Choices, Entry, Forced, LaneId, Mark};

pub(super) struct Replay {
    /// Those still to come, last first.
    forced: Vec<Forced>,
    last_choice: Option<Mark>,
}

impl Replay {
    pub fn new(choices: &Choices) -> Self {
        let forced = choices.forced.iter().rev().copied().collect();
        Self { forced, last_choice: choices.last_choice }
    }

    pub fn is_spent(&self) -> bool {
        self.forced.is_empty()
    }

    pub fn forced_answer(&mut self, question: &mut Question<'_>) -> Option<u64> {
        if self.last_choice == Some(question.mark) {
            question.entries.push(Entry::OnCourse);
        }
        let forced = self.forced.pop_if(|forced| forced.index == question.mark.index)?;
        Some(forced.answer)
    }
}

pub(super) fn as_lane(answer: u64) -> Option<LaneId> {
    answer.try_into().ok().map(LaneId)
}

impl Strategy for Replay {
    fn next(&mut self, mut question: Question<'_>) -> Option<LaneId> {
        if question.plain.len() < 2 {
            return None;
        }
        as_lane(self.forced_answer(&mut question)?)
    }

    fn answer(&mut self, mut question: Question<'_>, _: &Choice) -> Option<u64> {
        self.forced_answer(&mut question)
    }
}
