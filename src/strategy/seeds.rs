//! What the bits of a seed mean, and which seeds a harness picks.
//!
//! The whole seed keys the RNG. Its low half also selects a recipe from the portfolio. Its high
//! half gives the recipes that want them a guess at the lanes' lengths: carrying those in the seed
//! lets it replay with no earlier run.

use super::{Search, portfolio::Recipe};
use crate::model::LaneId;

/// The top 16 bits of the seeds that are kept for later strategies.
const RESERVED: u64 = 0xFFFE;
/// The length, in steps, that each value of four bits stands for. The first means unknown.
const SCALE: [u32; 16] = [8, 1, 2, 3, 4, 6, 8, 12, 16, 23, 32, 48, 72, 128, 256, 640];
const SLOTS: usize = 8;

/// Coarse lengths of the first seven lanes and of the longest other one, in four bits each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Lengths([u8; SLOTS]);

impl Lengths {
    pub fn measure(steps_by_lane: impl Iterator<Item = u32>) -> Self {
        let mut lengths = Self::default();
        for (lane, steps) in steps_by_lane.enumerate() {
            let code = (1..SCALE.len()).min_by_key(|&code| SCALE[code].abs_diff(steps));
            let slot = &mut lengths.0[lane.min(SLOTS - 1)];
            *slot = (*slot).max(code.unwrap_or(0) as u8);
        }
        lengths
    }

    pub fn longest(self, other: Self) -> Self {
        Self(std::array::from_fn(|slot| self.0[slot].max(other.0[slot])))
    }

    #[inline]
    pub(super) fn in_seed(seed: u64) -> Self {
        Self(std::array::from_fn(|slot| (seed >> (32 + 4 * slot)) as u8 & 0xF))
    }

    fn bits(self) -> u64 {
        self.0.iter().rev().fold(0, |bits, &code| bits << 4 | u64::from(code))
    }

    /// The steps that `lane` is expected to take once it has taken `progress`. At least 1.
    #[inline]
    pub(super) fn remaining(self, lane: LaneId, progress: u32) -> u32 {
        let length = SCALE[usize::from(self.0[lane.index().min(SLOTS - 1)])];
        length.saturating_sub(progress).max(1)
    }
}

/// The seeds of a campaign, by run number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seeds {
    pub first: u64,
    pub search: Search,
    pub lengths: Lengths,
}

impl Seeds {
    /// How many runs are measured, before any seed carries lengths.
    pub const PILOTS: u64 = 2;

    #[inline]
    pub fn nth(&self, run: u64) -> u64 {
        if run == 0 {
            return self.first;
        }
        // Spreading the high half keeps apart the campaigns whose first seeds differ only there.
        let spread = ((self.first >> 32) as u32).wrapping_mul(0x9E37_79B9);
        let low = u64::from((self.first as u32).wrapping_add(spread).wrapping_add(run as u32));
        let wanted = run >= Self::PILOTS && Recipe::of(low, self.search).reads_lengths();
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
        let lengths = Lengths([0, 0, 0, 0, 14, 15, 15, 15]);
        assert_eq!(lengths.bits() >> 16, RESERVED);
        let seeds = Seeds { first: 0, search: Search::Portfolio, lengths };
        let tops: Vec<_> = (0..1000).map(|run| seeds.nth(run) >> 48).collect();
        assert!(tops.contains(&0xFFFF) && !tops.contains(&RESERVED));
    }

    #[test]
    fn a_seed_carries_the_measured_lengths() {
        let lengths = Lengths::measure([3, 31, 1, 1, 1, 1, 1, 2, 70, 4].into_iter());
        let carried = Lengths::in_seed(lengths.bits() << 32);
        assert_eq!([0, 1, 7, 500].map(|lane| carried.remaining(LaneId(lane), 0)), [3, 32, 72, 72]);
    }
}
