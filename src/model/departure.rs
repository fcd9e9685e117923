//! Choices, and the answers that depart from the plain order.

use super::{LaneKey, Mark, Place, StepKey};

/// The answer that puts a cancellation off to a later step.
const CANCEL_WHEN_WOKEN: u64 = 2;

/// What a choice decides. The answer 0 is the plain one. Schedules depend on the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum ChoiceKind {
    /// Which ready event runs next. Here the answer is a lane.
    Next = 0,
    RequestAtOnce = 1,
    ReplyAtOnce = 2,
    CallbackAtOnce = 3,
    /// The user's `choose`.
    Pick = 4,
    /// Which of several waiting `settle` calls returns.
    Settler = 5,
    Cancel = 6,
    NewWaker = 7,
    ExtraPoll = 8,
    Latency = 9,
    ShortIo = 10,
    /// How much of tokio's cooperative budget a poll gets.
    #[cfg_attr(not(feature = "tokio"), allow(dead_code))]
    Budget = 11,
}

impl ChoiceKind {
    pub fn is_at_once(self) -> bool {
        matches!(self, Self::RequestAtOnce | Self::ReplyAtOnce | Self::CallbackAtOnce)
    }
}

/// Names a choice so that it is the same choice in a run with another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Position {
    pub key: StepKey,
    pub kind: ChoiceKind,
    /// Counts the choices of this kind at this moment.
    pub nth: u32,
}

/// A choice that was not answered as the plain order would answer it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Departure {
    pub mark: Mark,
    pub position: Position,
    pub answer: u64,
    /// The lane that was chosen, or that the choice was about.
    pub lane: LaneKey,
    pub place: Place,
    /// Steps that had begun.
    pub steps_before: usize,
}

impl Departure {
    pub fn is_switch(&self) -> bool {
        self.position.kind == ChoiceKind::Next
    }

    /// What the choice did, as a clause. The steps themselves show a switch of lanes.
    pub fn effect(&self) -> Option<String> {
        let Self { place, answer, .. } = self;
        Some(match self.position.kind {
            ChoiceKind::Next | ChoiceKind::Settler => return None,
            ChoiceKind::RequestAtOnce => format!("the request at {place} goes ahead at once"),
            ChoiceKind::ReplyAtOnce => format!("the reply at {place} comes at once"),
            ChoiceKind::CallbackAtOnce => format!("the callback made at {place} is called at once"),
            ChoiceKind::Pick => format!("`choose` at {place} returns {answer}"),
            ChoiceKind::Cancel if *answer == CANCEL_WHEN_WOKEN => {
                format!(
                    "the future at {place} is cancelled at its next wake-up, in place of a poll"
                )
            }
            ChoiceKind::Cancel => format!("the future at {place} is cancelled"),
            ChoiceKind::NewWaker => format!("the future at {place} is polled with a new waker"),
            ChoiceKind::ExtraPoll => format!("the task from {place} gets a poll with no wake-up"),
            ChoiceKind::Latency => format!("the call at {place} is slow"),
            ChoiceKind::ShortIo => format!("the I/O at {place} is cut short, to {answer} B"),
            ChoiceKind::Budget => {
                format!("tokio makes the task from {place} yield at operation {answer} of its poll")
            }
        })
    }
}
