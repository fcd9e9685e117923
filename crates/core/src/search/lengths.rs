//! The guess at the lanes' lengths that a seed carries.

use crate::model::LaneId;

/// The length, in steps, that each value of four bits stands for. The first means unknown.
const SCALE: [u32; 16] = [8, 1, 2, 3, 4, 6, 8, 12, 16, 23, 32, 48, 72, 128, 256, 640];
const SLOTS: usize = 8;

/// Coarse lengths of the first seven lanes and of the longest other one, in four bits each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Lengths(u32);

impl Lengths {
    pub(crate) fn measure(steps_by_lane: impl Iterator<Item = u32>) -> Self {
        let mut codes = [0; SLOTS];
        for (lane, steps) in steps_by_lane.enumerate() {
            let code = (1..SCALE.len()).min_by_key(|&code| SCALE[code].abs_diff(steps));
            let slot = &mut codes[lane.min(SLOTS - 1)];
            *slot = code.unwrap_or(0).max(*slot);
        }
        Self::from_codes(|slot| codes[slot])
    }

    pub(crate) fn longest(self, other: Self) -> Self {
        Self::from_codes(|slot| self.code(slot).max(other.code(slot)))
    }

    fn from_codes(code: impl Fn(usize) -> usize) -> Self {
        Self((0..SLOTS).rev().fold(0, |bits, slot| bits << 4 | code(slot) as u32))
    }

    fn code(self, slot: usize) -> usize {
        (self.0 >> (4 * slot)) as usize & 0xF
    }

    pub(super) fn in_seed(seed: u64) -> Self {
        Self((seed >> 32) as u32)
    }

    pub(super) fn bits(self) -> u64 {
        self.0.into()
    }

    /// The steps that `lane` is expected to take once it has taken `progress`. At least 1.
    #[inline]
    pub(super) fn remaining(self, lane: LaneId, progress: u32) -> u32 {
        let length = SCALE[self.code(lane.index().min(SLOTS - 1))];
        length.saturating_sub(progress).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_carries_the_measured_lengths() {
        let lengths = Lengths::measure([3, 31, 1, 1, 1, 1, 1, 2, 70, 4].into_iter());
        let carried = Lengths::in_seed(lengths.bits() << 32);
        assert_eq!([0, 1, 7, 500].map(|lane| carried.remaining(LaneId(lane), 0)), [3, 32, 72, 72]);
    }
}
