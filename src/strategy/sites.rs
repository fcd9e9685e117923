//! Holds back every event at some call sites until nothing else can run. That stops any number of
//! identical tasks at the same line, which a strategy that works on tasks almost never does.

use std::ptr;

use super::{Dice, Event};
use crate::report::{Action, Map, Site};

/// Steps of a lane that are told apart. Later ones are counted from the start again.
const PHASES: u32 = 64;

/// What makes two events "at the same site".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grouping {
    /// The line of the wrapper. A plain await has none, and is grouped by phase.
    Line,
    /// Where the task was spawned, and how far it has come. This sees through a mock that has
    /// one wrapper for all its callers.
    Phase,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Hold {
    pub grouping: Grouping,
    /// One site in this many is held.
    pub odds: u64,
    /// The held sites wait for each other, by a random priority.
    pub is_ranked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spot<S> {
    site: S,
    variant: u32,
}

#[derive(Clone, Copy, Default)]
struct Drawn {
    /// The run that drew it.
    run: u64,
    tier: u16,
}

/// Draws a tier for each site as a run first meets it, so addresses and line numbers do not matter.
#[derive(Default)]
pub(super) struct Sites {
    /// One site can have several addresses, depending on how the compiler split the code.
    by_address: Map<Spot<usize>, usize>,
    by_position: Map<Spot<Site>, usize>,
    drawn: Vec<Drawn>,
    run: u64,
}

impl Sites {
    #[inline]
    pub fn start(&mut self) {
        self.run += 1;
    }

    /// 0 if the event's site is not held. Higher tiers wait for lower ones.
    #[inline]
    pub fn tier(&mut self, event: &Event, hold: Hold, dice: &mut Dice) -> u16 {
        let is_plain = matches!(event.action, Action::Wake | Action::ExtraPoll | Action::Tokio);
        let spot = if is_plain || hold.grouping == Grouping::Phase {
            Spot { site: event.origin, variant: PHASES + event.moment.progress % PHASES }
        } else {
            Spot { site: event.site, variant: event.action as u32 }
        };
        let address = Spot { site: ptr::from_ref(spot.site).addr(), variant: spot.variant };
        let index = match self.by_address.get(&address) {
            Some(&index) => index,
            None => self.learn(spot, address),
        };
        let drawn = &mut self.drawn[index];
        if drawn.run != self.run {
            let tier = match dice.one_in(hold.odds) {
                true if hold.is_ranked => dice.word() as u16 | 1,
                is_held => is_held.into(),
            };
            *drawn = Drawn { run: self.run, tier };
        }
        drawn.tier
    }

    #[cold]
    fn learn(&mut self, spot: Spot<Site>, address: Spot<usize>) -> usize {
        let index = *self.by_position.entry(spot).or_insert(self.drawn.len());
        self.drawn.resize(self.by_position.len(), Drawn::default());
        self.by_address.insert(address, index);
        index
    }
}
