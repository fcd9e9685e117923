//! Where the choices of a check come from: its run, or else dice.

use interleavings_core::{
    model::{ChoiceKind, Site, Slot},
    search::Dice,
};
use interleavings_protocol::hooks::Pick;

use crate::wrap::reach::with_run;

pub(super) struct Choices {
    site: Site,
    dice: Option<Dice>,
}

impl Choices {
    /// The choices of the check at `site`. With no `seed`, they are those of the run.
    pub fn new(site: Site, seed: Option<u64>) -> Self {
        Self { site, dice: seed.map(Dice::new) }
    }

    /// One of `count` operations, or none.
    pub fn operation(&mut self, slot: Slot, count: usize) -> Option<usize> {
        let pick = Pick::Operation(slot.context());
        (self.choose(pick, ChoiceKind::Operation, count as u64 + 1, self.site) as usize)
            .checked_sub(1)
    }

    pub fn argument(&mut self, slot: Slot, count: usize) -> usize {
        let pick = Pick::Argument(slot.context());
        self.choose(pick, ChoiceKind::Argument, count as u64, self.site) as usize
    }

    /// Whether and how a call is dropped, as the line `site` allows.
    pub fn cancellation(&mut self, options: u64, site: Site) -> u64 {
        self.choose(Pick::Cancel, ChoiceKind::Cancel, options, site)
    }

    fn choose(&mut self, pick: Pick, kind: ChoiceKind, options: u64, site: Site) -> u64 {
        match &mut self.dice {
            Some(dice) => dice.roll(kind, options),
            None => with_run(|run| run.pick(pick, options, site)).unwrap_or(0),
        }
    }
}
