//! Answers choices outside a run.

use std::panic::Location;

use interleavings_protocol::hooks::Pick;

use super::{Choice, Search, seeded::Seeded};
use crate::model::{ChoiceKind, LaneId, StepKey};

/// Gives answers at the odds of a seeded run, and records none.
pub struct Dice(Seeded);

impl Dice {
    /// The dice of one seed.
    pub fn new(seed: u64) -> Self {
        let mut seeded = Seeded::default();
        seeded.start(seed, Search::Random, u64::MAX);
        Self(seeded)
    }

    /// An answer in `0..options`.
    pub fn roll(&mut self, pick: Pick, options: u64) -> u64 {
        let (kind, context) = (ChoiceKind::from(pick), pick.slot().unwrap_or(0));
        let (lane, key, site) = (LaneId::default(), StepKey::default(), Location::caller());
        let choice = Choice { kind, options, rarity: Some(1), context, object: 0, lane, key, site };
        if options < 2 { 0 } else { self.0.roll(&choice) }
    }
}
