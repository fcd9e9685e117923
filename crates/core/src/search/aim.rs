//! Where one run is to stop its lanes, and how it lets them go on.

use super::SeededRng;
use crate::model::{Conflict, Departure, LaneKey};

/// What the search wants of one run. With its seed, it decides every choice.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Aim {
    /// Where lanes are stopped. Each is then held until no other lane is ready.
    pub traps: Vec<Trap>,
    /// Which of the held lanes then goes on.
    pub release: Release,
    /// The lanes that are expected at the first trap. They go first until a lane is held.
    pub favourites: Vec<LaneKey>,
    /// The lanes that conflict with those. They go last until then, and first after that.
    pub rivals: Vec<LaneKey>,
    /// A thread that seems to spin after fewer atomic operations than this may keep its turn while
    /// a lane is held. So may one that yields, unless this is 0.
    pub longest_turn: u64,
    /// Where a connection breaks, if the seed is not to decide the first break alone.
    pub first_break: Option<Trap>,
    /// Whether nothing else goes wrong with a connection.
    pub is_only_break: bool,
    /// Whether the runtimes have more threads than they asked for, if the test allows that.
    pub is_side_by_side: bool,
    /// Where the calls of the run's scenarios come from.
    pub scenario: ScenarioSource,
    /// Whether the run notes where its lanes meet.
    pub is_surveyed: bool,
}

/// Where the calls of a run's scenarios come from.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ScenarioSource {
    /// The run's own seed.
    #[default]
    Own,
    /// The seed of an earlier run, whose calls came to the first trap.
    Borrowed(u64),
    /// These choices.
    Fixed(Vec<Departure>),
}

/// Some contexts, at which a stretch of the visits are stopped.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Trap {
    /// The contexts.
    pub contexts: Vec<u64>,
    /// How many visits pass before the first stop.
    pub skip: u64,
    /// The most visits that are stopped.
    pub stops: u64,
}

impl Trap {
    /// Draws how many visits pass, up to `most`. Much goes wrong at the very end of a loop.
    pub(super) fn draw_skip(most: u64, rng: &mut SeededRng) -> u64 {
        if rng.one_in(6) { most } else { rng.below(most + 1) }
    }
}

/// The ways to pick among the lanes that are held.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Release {
    /// The lane that has waited longest, so that the lanes take turns.
    #[default]
    Oldest,
    /// The lane that was stopped last, so that it runs wholly inside the stops of the others.
    Newest,
    /// Each stop has a random priority, which is drawn anew when another lane touches its object:
    /// POS (Yuan, Yang and Gu, "Partial Order Aware Concurrency Sampling", CAV 2018).
    Pos,
    /// As in POS, but a lane goes first if that makes a conflict other than these, which are sorted:
    /// after RFF (Wolff et al., "Greybox Fuzzing for Concurrency Testing", ASPLOS 2024).
    Unseen(Vec<Conflict>),
    /// A draw that is weighted by what each lane has left of these visits, which makes all orders
    /// about as likely: SURW (Zhao et al., "Selectively Uniform Concurrency Testing", ASPLOS 2025).
    Balanced(Vec<LaneVisits>),
    /// Each context has a random priority, so that a crowd at one line moves as one.
    ByContext,
}

/// How often one lane is expected at a run's traps.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LaneVisits {
    /// The lane.
    pub lane: LaneKey,
    /// The number of its visits.
    pub count: u64,
}
