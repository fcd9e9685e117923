//! Visits every fair schedule once, depth first, running the body anew for each
//! (Godefroid, "Model Checking for Programming Languages using VeriSoft", POPL 1997).

use super::{
    Choice, Question, Strategy,
    fairness::random_answer,
    replay::{Replay, as_lane},
};
use crate::model::{Branch, ChoiceKind, Choices, Coverage, Entry, Forced, LaneId, Role, Trace};

/// The most choices that may put progress off in one run.
const MAX_STALLS: u32 = 3;
/// The most branches and forced answers in one run. Only a retry loop has more and can still be
/// searched.
const MAX_DEPTH: u32 = 200;

/// Follows a prefix, gives the first answer to each later choice, and notes the next one.
pub(super) struct Exhaustive {
    prefix: Replay,
    stalls: u32,
    depth: u32,
}

impl Exhaustive {
    pub fn new(prefix: &Choices) -> Self {
        Self { prefix: Replay::new(prefix), stalls: 0, depth: 0 }
    }

    /// Notes an answer to come back to. Earlier runs have already noted those before the end of the
    /// prefix.
    fn note(&self, question: Question<'_>, untried: Option<u64>) {
        let Some(answer) = untried.filter(|_| self.prefix.is_spent()) else { return };
        question.entries.push(if question.mark.index < Trace::LIMIT as u64 {
            Entry::Untried(Branch { mark: question.mark, answer })
        } else {
            Entry::Pruned
        });
    }
}

impl Strategy for Exhaustive {
    fn next(&mut self, mut question: Question<'_>) -> Option<LaneId> {
        let plain = question.plain;
        if plain.len() < 2 {
            return None;
        }
        let forced = self.prefix.forced_answer(&mut question).and_then(as_lane);
        if let Some(starving) = plain.starving() {
            question.entries.push(Entry::Pruned);
            return Some(starving);
        }
        let first = plain.choice();
        let later = plain.ready_lanes().filter(|&lane| Some(lane) != first && Some(lane) > forced);
        self.note(question, later.min().map(|lane| lane.0.into()));
        forced
    }

    fn answer(&mut self, mut question: Question<'_>, choice: &Choice) -> Option<u64> {
        // This search covers the orders at awaits, and none between them.
        (choice.kind != ChoiceKind::Preempt).then_some(())?;
        let forced = self.prefix.forced_answer(&mut question);
        let role = choice.kind.role();
        let is_too_deep = self.depth == MAX_DEPTH || question.plain.is_late();
        let is_stalled_enough = role == Role::Stall && self.stalls == MAX_STALLS;
        if is_too_deep || is_stalled_enough || question.fair_answer.is_some() {
            question.entries.push(Entry::Pruned);
            let random = (role == Role::Branch).then(|| random_answer(choice, question.mark.index));
            return question.fair_answer.or(random);
        }
        self.stalls += u32::from(role == Role::Stall && forced.is_some());
        self.depth += u32::from(role == Role::Branch || forced.is_some());
        let untried = forced.unwrap_or(0) + 1;
        self.note(question, (untried < choice.options).then_some(untried));
        forced
    }
}

/// The schedules that are still to be visited.
pub(crate) struct Frontier {
    next: Option<Choices>,
    /// The answers to come back to, with the deepest last.
    untried: Vec<Branch>,
    is_pruned: bool,
    is_unsteady: bool,
}

impl Frontier {
    pub fn new() -> Self {
        let next = Some(Choices::default());
        Self { next, untried: Vec::new(), is_pruned: false, is_unsteady: false }
    }

    /// The prefix to run next.
    pub fn next(&self) -> Option<&Choices> {
        self.next.as_ref()
    }

    /// Takes in the run of the prefix that [`Self::next`] gave.
    pub fn visit(&mut self, trace: &Trace) {
        self.is_pruned |= trace.is_pruned;
        match self.next.take() {
            Some(prefix) if trace.follows(&prefix) => self.untried.extend(&trace.untried),
            _ => self.is_unsteady = true,
        }
        self.next = self.untried.pop().map(|Branch { mark, answer }| {
            let shared = trace.forced().take_while(|forced| forced.index < mark.index);
            let forced = shared.chain([Forced { index: mark.index, answer }]).collect();
            Choices { forced, shape: mark.shape, ..Choices::default() }
        });
    }

    pub fn coverage(&self) -> Coverage {
        match self.next {
            _ if self.is_unsteady => Coverage::Unsteady,
            Some(_) => Coverage::Unfinished,
            None if self.is_pruned => Coverage::Pruned,
            None => Coverage::Exhausted,
        }
    }
}
