//! Hashing that is the same in every process.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasherDefault, Hasher},
};

/// Folds `word` into `hash`. Schedules store the result, so this must never change.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let spread = (hash ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    spread ^ (spread >> 29)
}

/// A hash of `bytes` that has 32 bits, and so is short in a schedule.
pub fn digest(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let hash = words.iter().fold(0, |hash, &word| mix(hash, u64::from_le_bytes(word)));
    rest.iter().fold(hash, |hash, &byte| mix(hash, byte.into())) >> 32
}

/// The map for code that shares a thread with a run. Making one of std's maps moves the keys of the
/// thread's later ones, so the test's own would differ between a run and its recorded repeat.
pub type Map<K, V> = HashMap<K, V, BuildHasherDefault<Mixer>>;
/// A set that hashes as [`Map`] does, for the same reason.
pub type Set<T> = HashSet<T, BuildHasherDefault<Mixer>>;

#[derive(Default)]
pub struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
