//! Holds back every event at some call sites until nothing else can run. That stops any number of
//! identical tasks at the same line, which a strategy that works on tasks almost never does.

use std::ptr;

use super::{Event, SeededRng};
use crate::model::{Action, Map, Site};

/// Steps of a lane that are told apart. Later ones are counted from the start again.
const PHASES: u32 = 64;

/// The groups at one site: one for each action, and then one for each phase.
const GROUPS: usize = 2 * PHASES as usize;

const RECENT: usize = 32;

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

/// How long a site's events wait. Higher tiers wait for lower ones.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Tier(u16);

impl Tier {
    pub const FREE: Self = Self(0);
    pub const HELD: Self = Self(1);
    const BITS: u32 = 10;

    #[inline]
    fn draw(hold: &Hold, rng: &mut SeededRng) -> Self {
        match rng.one_in(hold.odds) {
            false => Self::FREE,
            true if hold.is_ranked => Self(2 + rng.below((1 << Self::BITS) - 2) as u16),
            true => Self::HELD,
        }
    }

    /// Puts the tier above `rank`, whose top bit must be clear.
    #[inline]
    pub fn apply_to(self, rank: u32) -> u32 {
        match self {
            Self::FREE | Self::HELD => u32::from(self.0) << 31 | rank,
            Self(tier) => {
                let rank_bits = 31 - Self::BITS;
                1 << 31 | u32::from(tier) << rank_bits | (rank % (1 << rank_bits))
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Drawn {
    /// The run that drew the tier.
    run: u64,
    tier: Tier,
}

#[derive(Clone, Copy, Default)]
struct Recent {
    address: usize,
    first: usize,
}

/// Draws a tier for each site as a run first meets it, so addresses and line numbers do not matter.
#[derive(Default)]
pub(super) struct Sites {
    /// One site can have several addresses, depending on how the compiler split the code.
    by_address: Map<usize, usize>,
    /// Where each site's groups begin in `drawn`.
    by_position: Map<Site, usize>,
    drawn: Vec<Drawn>,
    /// Saves most lookups in `by_address`.
    recent: [Recent; RECENT],
    run: u64,
}

impl Sites {
    pub fn start(&mut self) {
        self.run += 1;
    }

    #[inline(always)]
    pub fn tier(&mut self, event: &Event, hold: &Hold, rng: &mut SeededRng) -> Tier {
        let is_plain = matches!(
            event.action,
            Action::Wake | Action::ExtraPoll | Action::Tokio | Action::Resume
        );
        let (site, group) = if is_plain || hold.grouping == Grouping::Phase {
            (event.origin, PHASES + event.key.progress % PHASES)
        } else {
            (event.site, event.action as u32)
        };
        let address = ptr::from_ref(site).addr();
        // Sites are laid out side by side, so the low bits of their addresses differ.
        let slot = address / 8 % RECENT;
        if self.recent[slot].address != address {
            self.recent[slot] = Recent { address, first: self.look_up(site, address) };
        }
        let drawn = &mut self.drawn[self.recent[slot].first + group as usize];
        if drawn.run != self.run {
            *drawn = Drawn { run: self.run, tier: Tier::draw(hold, rng) };
        }
        drawn.tier
    }

    #[cold]
    fn look_up(&mut self, site: Site, address: usize) -> usize {
        *self.by_address.entry(address).or_insert_with(|| {
            let first = *self.by_position.entry(site).or_insert(self.drawn.len());
            self.drawn.resize(self.by_position.len() * GROUPS, Drawn::default());
            first
        })
    }
}
