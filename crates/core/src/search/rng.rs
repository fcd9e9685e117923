//! Turns ChaCha's words into choices. Seeds depend on this, so it does not use `rand`'s sampling,
//! which may change between releases.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::model::ChoiceKind;

/// Each purpose has a stream of its own, so that drawing test data does not move the order.
#[derive(Clone, Copy)]
pub enum Stream {
    /// The order, and the kinds of choice whose odds are frozen.
    Choices,
    /// The numbers that the test draws with `rng()`.
    TestData,
    /// The bytes that stand in for the system's randomness.
    Entropy,
    /// Where the run is aimed.
    Aim,
    /// Any other kind of choice.
    Kind(ChoiceKind),
}

/// A generator of random numbers that gives the same ones on every platform.
pub struct SeededRng(ChaCha8Rng);

impl Default for SeededRng {
    fn default() -> Self {
        Self::new(0, Stream::Choices)
    }
}

impl SeededRng {
    /// The generator of one of the streams of `seed`.
    #[inline]
    pub fn new(seed: u64, stream: Stream) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        [key[8], key[9]] = match stream {
            Stream::Choices => [0, 0],
            Stream::TestData => [1, 0],
            Stream::Entropy => [2, 0],
            Stream::Kind(kind) => [3, kind as u8],
            Stream::Aim => [4, 0],
        };
        Self(ChaCha8Rng::from_seed(key))
    }

    /// Draws any `u32`.
    #[inline]
    pub fn word(&mut self) -> u32 {
        self.0.next_u32()
    }

    pub(crate) fn wide_word(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Overwrites `bytes` with random ones.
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

    fn below_wide(&mut self, bound: u64) -> u64 {
        let wide = u128::from(self.wide_word()) * u128::from(bound);
        let carry = (u128::from(self.wide_word()) * u128::from(bound)) >> 64;
        ((wide + carry) >> 64) as u64
    }

    #[inline]
    pub(crate) fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    /// Draws one of `options`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }
}
