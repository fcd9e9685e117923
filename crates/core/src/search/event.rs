//! What the executor tells a strategy.

use crate::model::{Action, ChoiceKind, LaneId, Site, StepKey};

/// A step that could run next. A lane has one at most.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub lane: LaneId,
    pub key: StepKey,
    pub action: Action,
    pub site: Site,
    /// Where its task was spawned.
    pub origin: Site,
    /// The step that it follows spawned a task.
    pub follows_spawn: bool,
    /// In the plain order it lets other events go first, as it would on tokio.
    pub gives_way: bool,
}

/// Any decision other than which event runs next. Its answer is in `0..options`.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub kind: ChoiceKind,
    pub options: u64,
    /// What a seeded run's chance of an unusual answer is divided by. `None` makes it no chance.
    pub rarity: Option<u64>,
    /// As in a `Position`.
    pub context: u64,
    pub lane: LaneId,
    pub key: StepKey,
    pub site: Site,
}
