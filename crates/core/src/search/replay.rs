//! Replays a schedule.

use super::{Choice, Question, Strategy};
use crate::model::{ChoiceKind, Choices, Entry, Forced, LaneId, Mark, Position};

/// How far past its last forced choice a schedule is taken to reach, if it does not say.
const ASSUMED_REACH: u64 = 100_000;

pub(super) struct Replay {
    /// The forced choices that are still to come, last first.
    forced: Vec<Forced>,
    last_choice: Option<Mark>,
    /// Up to this index, a choice that is not forced was plain in the recorded run.
    reach: u64,
}

impl Replay {
    pub fn new(choices: &Choices) -> Self {
        let forced = choices.forced.iter().rev().copied().collect();
        let last_forced = choices.forced.last().map_or(0, |forced| forced.index);
        let reach = choices
            .last_choice
            .map_or(last_forced.saturating_add(ASSUMED_REACH), |last| last.index);
        Self { forced, last_choice: choices.last_choice, reach }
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
        if let Position { kind: ChoiceKind::Preempt, context, .. } = question.position {
            let answer = Forced::stop_at(context, question.passes);
            let here = Forced { index: question.mark.index, answer };
            (self.forced.last() == Some(&here)).then_some(())?;
            return self.forced_answer(&mut question).and(Some(1));
        }
        let fair_answer = question.fair_answer.filter(|_| question.mark.index > self.reach);
        self.forced_answer(&mut question).or(fair_answer)
    }
}
