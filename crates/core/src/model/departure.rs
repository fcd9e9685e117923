//! Choices, and the answers that depart from the plain order.

use super::{Chain, ChoiceKind, LaneKey, Mark, Place, StepKey};

/// Names a choice so that it is the same choice in a run with another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    pub key: StepKey,
    pub kind: ChoiceKind,
    /// Stands for the calls that led to it, where they are known. Otherwise it is 0.
    pub context: u64,
    /// Counts the choices of this kind and context in this step.
    pub nth: u32,
}

/// A choice that was not answered as the plain order would answer it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Departure {
    pub mark: Mark,
    pub position: Position,
    pub answer: u64,
    /// The lane that was chosen, or that the choice was about.
    pub lane: LaneKey,
    pub place: Place,
    /// Where in the program it took effect.
    pub chain: Option<Chain>,
    /// Steps that had begun.
    pub steps_before: usize,
}

impl Departure {
    pub fn is_switch(&self) -> bool {
        self.position.kind == ChoiceKind::Next
    }

    /// Its chain, or else its own line.
    pub fn focus(&self) -> Chain {
        self.chain.clone().unwrap_or_else(|| self.place.clone().into())
    }

    /// What the choice did, as a clause. The steps themselves show a switch of lanes.
    pub fn effect(&self) -> Option<String> {
        self.position.kind.effect(&self.place, self.chain.as_ref(), self.answer)
    }
}
