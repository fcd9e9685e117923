//! The trait through which a recorded run asks its choices.

use super::{Choice, Event, plain::PlainOrder};
use crate::model::{Entry, LaneId, Mark, Position};

/// What a strategy is told with each question.
pub(super) struct Question<'a> {
    pub mark: Mark,
    pub position: Position,
    /// As in a [`Departure`](crate::model::Departure).
    pub passes: u32,
    pub plain: &'a PlainOrder,
    /// What to answer in place of the plain answer, if that has been given for too long.
    pub fair_answer: Option<u64>,
    /// For the strategy's own additions to the trace.
    pub entries: &'a mut Vec<Entry>,
}

/// Answers the choices of a recorded run. `None` leaves a choice to the plain order.
pub(super) trait Strategy: Send {
    fn ready(&mut self, _event: &Event) {}

    /// The next event to become ready will make this operation.
    fn announce(&mut self, _operation: &Choice) {}

    /// The recorder calls this in place of `next` when no event is ready.
    fn nothing_ready(&mut self) {}

    /// Picks the next lane. The recorder calls this for every step, even when only one event is
    /// ready.
    fn next(&mut self, question: Question<'_>) -> Option<LaneId>;

    fn answer(&mut self, question: Question<'_>, choice: &Choice) -> Option<u64>;
}
