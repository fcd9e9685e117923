//! Every decision in a run is a choice, and a strategy answers it.
//!
//! A seed picks a [`Seeded`] strategy from the portfolio. Replay, shrinking, the search for the
//! racing pair and the exhaustive search are strategies too, built on the plain order.

mod chooser;
mod edited;
mod exhaustive;
mod guided;
mod odds;
mod order;
mod plain;
mod portfolio;
mod queue;
mod recorder;
mod replay;
mod rng;
mod seeded;
mod seeds;
mod sites;

pub use portfolio::Search;

pub(crate) use chooser::{Chooser, Plan};
pub(crate) use exhaustive::Frontier;
pub(crate) use odds::{CancelPoint, LATENCY_LEVELS};
pub(crate) use recorder::TraceSink;
pub(crate) use rng::{SeededRng, Stream};
pub(crate) use seeds::{Lengths, Seeds};

use crate::model::{Action, ChoiceKind, Entry, LaneId, Mark, Position, Site, StepKey};
use plain::PlainOrder;

/// A step that could run next. A lane has one at most.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub lane: LaneId,
    pub key: StepKey,
    pub action: Action,
    pub site: Site,
    /// Where its task was spawned.
    pub origin: Site,
    /// The step that it follows spawned a task.
    pub follows_spawn: bool,
}

/// Any decision other than which event runs next. Its answer is in `0..options`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub kind: ChoiceKind,
    pub options: u64,
    pub lane: LaneId,
    pub key: StepKey,
    pub site: Site,
}

/// What a strategy is told with each question.
struct Question<'a> {
    mark: Mark,
    position: Position,
    plain: &'a PlainOrder,
    /// For the strategy's own additions to the trace.
    entries: &'a mut Vec<Entry>,
}

/// Answers the choices of a recorded run. `None` leaves a choice to the plain order.
trait Strategy {
    fn ready(&mut self, _event: &Event) {}

    /// Called in place of `next` when no event is ready.
    fn nothing_ready(&mut self) {}

    /// Called for every step, even when only one event is ready.
    fn next(&mut self, question: Question<'_>) -> Option<LaneId>;

    fn answer(&mut self, question: Question<'_>, choice: &Choice) -> Option<u64>;
}

/// The step after which every strategy is fair, so that a polite spin-wait ends within the limit.
fn fair_after(max_steps: u64) -> u64 {
    max_steps / 4
}
