//! Where the choices of a check come from: its run, or else dice.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use interleavings_core::{
    model::{Site, Slot, mix},
    search::{CancelPoint, Dice},
};
use interleavings_protocol::hooks::Pick;

use crate::wrap::reach::with_run;

/// Each dropped call multiplies the orders that the judge may have to try.
const ENOUGH_DROPS: usize = 2;

pub(super) struct Picker {
    site: Site,
    seed: Option<u64>,
    dice: Option<Dice>,
    /// How many calls of the scenario have been dropped.
    drops: Arc<AtomicUsize>,
}

impl Picker {
    /// The choices of the check at `site`. With no `seed`, they are those of the run.
    pub fn new(site: Site, seed: Option<u64>) -> Self {
        Self { site, seed, dice: seed.map(Dice::new), drops: Arc::default() }
    }

    /// The choices of the caller with this number.
    pub fn for_caller(&self, number: u64) -> Self {
        let seed = self.seed.map(|seed| mix(seed, number));
        Self { drops: Arc::clone(&self.drops), ..Self::new(self.site, seed) }
    }

    /// One of `count` operations, or none.
    pub fn operation(&mut self, slot: Slot, count: usize) -> Option<usize> {
        let answer = self.choose(Pick::Operation(slot.context()), count as u64 + 1, self.site);
        (answer as usize).checked_sub(1)
    }

    pub fn argument(&mut self, slot: Slot, count: usize) -> usize {
        self.choose(Pick::Argument(slot.context()), count as u64, self.site) as usize
    }

    /// Whether and how a call is dropped at an await, as the line `site` allows.
    pub fn cancel_point(&mut self, site: Site) -> CancelPoint {
        let options =
            if self.drops.load(Relaxed) < ENOUGH_DROPS { CancelPoint::ALL.len() } else { 1 };
        CancelPoint::ALL[self.choose(Pick::Cancel, options as u64, site) as usize]
    }

    pub fn note_drop(&self) {
        self.drops.fetch_add(1, Relaxed);
    }

    fn choose(&mut self, pick: Pick, options: u64, site: Site) -> u64 {
        match &mut self.dice {
            Some(dice) => dice.roll(pick, options),
            None => with_run(|run| run.pick(pick, options, site)).unwrap_or(0),
        }
    }
}
