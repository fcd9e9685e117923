//! Where the choices of a check come from: its run, or else dice.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use interleavings_core::{
    model::{Site, Slot, mix},
    search::Dice,
};
use interleavings_protocol::hooks::Pick;

use crate::wrap::reach::with_run;

/// Each dropped call multiplies the orders that the judge may have to try.
const MOST_DROPS: usize = 2;

pub(super) struct Choices {
    site: Site,
    seed: Option<u64>,
    dice: Option<Dice>,
    /// How many calls of the scenario are to be dropped so far.
    drops: Arc<AtomicUsize>,
}

impl Choices {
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

    /// Whether and how a call is dropped, as the line `site` allows.
    pub fn cancellation(&mut self, options: u64, site: Site) -> u64 {
        if self.drops.load(Relaxed) >= MOST_DROPS {
            return 0;
        }
        let answer = self.choose(Pick::Cancel, options, site);
        self.drops.fetch_add(usize::from(answer != 0), Relaxed);
        answer
    }

    fn choose(&mut self, pick: Pick, options: u64, site: Site) -> u64 {
        match &mut self.dice {
            Some(dice) => dice.roll(pick, options),
            None => with_run(|run| run.pick(pick, options, site)).unwrap_or(0),
        }
    }
}
