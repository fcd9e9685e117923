//! What the bits of a seed mean, and which seeds a harness picks.
//!
//! The whole seed keys the RNG. Its low half also selects a recipe from the portfolio. Its high
//! half gives the recipes that want them a guess at the lanes' lengths: carrying those in the seed
//! lets it replay with no earlier run.

use super::{Lengths, Search, portfolio::Recipe};

/// The top 16 bits of the seeds that are kept for later strategies.
const RESERVED: u64 = 0xFFFE;

/// The seeds of a campaign, by run number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seeds {
    pub first: u64,
    pub search: Search,
    pub lengths: Lengths,
}

impl Seeds {
    /// How many runs are measured, before any seed carries lengths.
    pub const MEASURED: u64 = 2;

    pub fn nth(&self, run: u64) -> u64 {
        if run == 0 {
            return self.first;
        }
        // Spreading the high half keeps apart the campaigns whose first seeds differ only there.
        let spread = ((self.first >> 32) as u32).wrapping_mul(0x9E37_79B9);
        let low = u64::from((self.first as u32).wrapping_add(spread).wrapping_add(run as u32));
        let wanted = run >= Self::MEASURED && Recipe::of(low, self.search).reads_lengths();
        let high = if wanted { self.lengths.bits() } else { 0 } ^ (run >> 32);
        let seed = high << 32 | low;
        if seed >> 48 == RESERVED { seed | 1 << 48 } else { seed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_that_spell_a_reserved_seed_are_moved() {
        let lengths = Lengths::in_seed(RESERVED << 48);
        let seeds = Seeds { first: 0, search: Search::Portfolio, lengths };
        let tops: Vec<_> = (0..1000).map(|run| seeds.nth(run) >> 48).collect();
        assert!(tops.contains(&0xFFFF) && !tops.contains(&RESERVED));
    }
}
