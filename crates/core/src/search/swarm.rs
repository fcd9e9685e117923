//! How a seeded run answers a kind of choice that has an RNG stream of its own.
//!
//! Each run draws its own odds, since a bug that needs one rare fault and a bug that needs many
//! are found by different runs (Groce et al., "Swarm Testing", ISSTA 2012).

use super::{Choice, SeededRng, Stream};
use crate::model::{ChoiceKind, Role};

/// One kind's stream and odds, made when the run first meets the kind.
pub(super) struct Swarm {
    pub kind: ChoiceKind,
    rng: SeededRng,
    /// The chance of an answer other than the plain one, in thousandths. With `None`, all are as
    /// likely.
    chance: Option<u64>,
}

impl Swarm {
    pub fn new(seed: u64, kind: ChoiceKind) -> Self {
        let (mut rng, chances) =
            (SeededRng::new(seed, Stream::Kind(kind)), kind.properties().chances);
        Self { kind, chance: (!chances.is_empty()).then(|| rng.pick(chances)), rng }
    }

    /// Answers `choice`. A run that has become fair has no more setbacks and favours no branch.
    pub fn roll(&mut self, choice: &Choice, is_fair: bool) -> u64 {
        let role = choice.kind.role();
        match self.chance.filter(|_| !(is_fair && role == Role::Branch)) {
            _ if is_fair && role.is_setback() => 0,
            None => self.rng.below(choice.options),
            Some(chance) if self.happens(chance, choice.rarity) => {
                1 + self.rng.below(choice.options - 1)
            }
            Some(_) => 0,
        }
    }

    /// Draws with `chance` thousandths, divided by `rarity`.
    fn happens(&mut self, chance: u64, rarity: Option<u64>) -> bool {
        rarity.is_some_and(|rarity| self.rng.below(1000 * rarity) < chance)
    }
}
