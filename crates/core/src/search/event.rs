//! What the executor tells a strategy.

use crate::model::{Action, ChoiceKind, LaneId, Site, StepKey};

/// A step that could run next. A lane has one at most.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// The lane that would take the step.
    pub lane: LaneId,
    /// Finds the same step in another run.
    pub key: StepKey,
    /// What the step would let happen.
    pub action: Action,
    /// The line at which the lane waits.
    pub site: Site,
    /// Where its task was spawned.
    pub origin: Site,
    /// Whether the step that this event follows spawned a task.
    pub follows_spawn: bool,
    /// Whether the plain order lets other events go first, as tokio would.
    pub gives_way: bool,
}

/// Any decision other than which event runs next. Its answer is in `0..options`.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// What the choice decides.
    pub kind: ChoiceKind,
    /// How many answers there are.
    pub options: u64,
    /// What a seeded run's chance of an unusual answer is divided by. With `None`, there is no such
    /// chance.
    pub rarity: Option<u64>,
    /// A hash of the calls that led to the choice, or its slot in a scenario, or else 0.
    pub context: u64,
    /// For a stop, the address that the lane is about to touch. It differs from run to run.
    pub object: usize,
    /// The lane that the choice is about.
    pub lane: LaneId,
    /// The key of that lane's next step.
    pub key: StepKey,
    /// The line at which the choice is made.
    pub site: Site,
}
