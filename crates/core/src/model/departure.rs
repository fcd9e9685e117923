//! Choices, and the answers that depart from the plain order.

use super::{Chain, ChoiceKind, Forced, LaneKey, Mark, Place, StepKey};

/// Names a choice so that it is the same choice in a run with another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    /// The step in which the choice was made.
    pub key: StepKey,
    /// What the choice decides.
    pub kind: ChoiceKind,
    /// A hash of the calls that led to the choice, or its slot in a scenario, or else 0.
    pub context: u64,
    /// Counts the choices of this kind and context in this step. For a stop, a network fault or a
    /// slot, it counts those in all of the lane's steps.
    pub nth: u32,
}

impl Position {
    /// What is left of it in a run whose steps are cut otherwise. A stop's or a fault's context and
    /// count say where it is, in whichever step its lane comes there.
    #[must_use]
    pub(crate) fn in_any_run(self) -> Self {
        let progress = if self.kind.is_counted_by_lane() { 0 } else { self.key.progress };
        Self { key: StepKey { progress, ..self.key }, ..self }
    }
}

/// A choice that was not answered as the plain order would answer it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Departure {
    /// Finds the choice in a replay, by its number.
    pub mark: Mark,
    /// For a stop, how often the run had passed its context since the last numbered choice.
    pub passes: u32,
    /// Finds the choice in a run with another order.
    pub position: Position,
    /// The answer that was given.
    pub answer: u64,
    /// The lane that was chosen, or that the choice was about.
    pub lane: LaneKey,
    /// For a switch of lanes, the lane that the plain order would have taken.
    pub passed_over: Option<LaneKey>,
    /// The line at which the choice was made.
    pub place: Place,
    /// Where in the program the choice took effect.
    pub chain: Option<Chain>,
    /// How many steps had begun before the choice.
    pub steps_before: usize,
}

impl Departure {
    pub(crate) fn is_switch(&self) -> bool {
        self.position.kind == ChoiceKind::Next
    }

    /// Whether it stops a thread or a poll midway.
    pub fn is_stop(&self) -> bool {
        self.position.kind == ChoiceKind::Preempt
    }

    /// The departure as a schedule has it.
    pub(crate) fn forced(&self) -> Forced {
        let answer = match self.position {
            Position { kind: ChoiceKind::Preempt, context, .. } => {
                Forced::stop_at(context, self.passes)
            }
            _ => self.answer,
        };
        Forced { index: self.mark.index, answer }
    }

    /// The calls that led to the choice, or else the choice's own line.
    pub fn focus(&self) -> Chain {
        self.chain.clone().unwrap_or_else(|| self.place.clone().into())
    }

    /// What the choice did, as a clause. The steps themselves show a switch of lanes.
    pub fn effect(&self) -> Option<String> {
        self.position.kind.effect(&self.place, self.chain.as_ref(), self.answer)
    }
}
