//! Turns ChaCha's words into choices. Seeds depend on this, so it does not use `rand`'s sampling,
//! which may change between releases.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each purpose has a stream of its own, so that drawing test data does not move the order.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Choices = 0,
    TestData = 1,
    #[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
    Entropy = 2,
}

pub(crate) struct SeededRng(ChaCha8Rng);

impl SeededRng {
    #[inline]
    pub fn new(seed: u64, stream: Stream) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8] = stream as u8;
        Self(ChaCha8Rng::from_seed(key))
    }

    #[inline]
    pub fn word(&mut self) -> u32 {
        self.0.next_u32()
    }

    pub fn wide_word(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }

    /// A number in `0..bound`. No number's odds are off by more than one part in a thousand.
    #[inline(always)]
    pub fn below(&mut self, bound: u64) -> u64 {
        if bound <= 1 << 22 {
            (u64::from(self.word()) * bound) >> 32
        } else {
            self.below_wide(bound)
        }
    }

    #[cold]
    fn below_wide(&mut self, bound: u64) -> u64 {
        let wide = u128::from(self.wide_word()) * u128::from(bound);
        let carry = (u128::from(self.wide_word()) * u128::from(bound)) >> 64;
        ((wide + carry) >> 64) as u64
    }

    #[inline]
    pub fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }
}
