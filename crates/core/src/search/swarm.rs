//! How a seeded run answers a kind of choice that has an RNG stream of its own.
//!
//! Each run draws its own odds, since a bug that needs one rare fault and a bug that needs many
//! are found by different runs (Groce et al., "Swarm Testing", ISSTA 2012).

use std::ops::Range;

use super::{Choice, SeededRng, Stream};
use crate::model::{ChoiceKind, Role};

/// Most races need two calls that are alike. So a run has one of these chances, in thousandths, that a
/// slot of its scenario gets the answer of an earlier one.
const ECHO_CHANCES: [u64; 4] = [0, 0, 300, 600];

/// One kind's stream and odds, made when the run first meets the kind.
pub(super) struct Swarm {
    pub kind: ChoiceKind,
    rng: SeededRng,
    /// The chance of an answer other than the plain one, in thousandths. With `None`, all are as
    /// likely.
    chance: Option<u64>,
    echo_chance: u64,
    /// The answers that may be given again.
    earlier: Vec<u64>,
}

impl Swarm {
    pub fn new(seed: u64, kind: ChoiceKind) -> Self {
        let (mut rng, chances) =
            (SeededRng::new(seed, Stream::Kind(kind)), kind.properties().chances);
        let chance = (!chances.is_empty()).then(|| rng.pick(chances));
        let echo_chance = if kind.is_of_scenario() { rng.pick(&ECHO_CHANCES) } else { 0 };
        Self { kind, chance, echo_chance, earlier: Vec::new(), rng }
    }

    /// Answers `choice`. A run that has become fair has no more setbacks and favours no branch.
    pub fn roll(&mut self, choice: &Choice, is_fair: bool) -> u64 {
        let role = choice.kind.role();
        match self.chance.filter(|_| !(is_fair && role == Role::Branch)) {
            _ if is_fair && role.is_setback() => 0,
            None => self.draw(0..choice.options),
            Some(chance) if self.happens(chance, choice.rarity) => self.draw(1..choice.options),
            Some(_) => 0,
        }
    }

    fn draw(&mut self, answers: Range<u64>) -> u64 {
        let mut answer = answers.start + self.rng.below(answers.end - answers.start);
        if self.echo_chance > 0 {
            self.earlier.retain(|earlier| answers.contains(earlier));
            if !self.earlier.is_empty() && self.happens(self.echo_chance, Some(1)) {
                answer = self.rng.pick(&self.earlier);
            }
            self.earlier.push(answer);
        }
        answer
    }

    /// Draws with `chance` thousandths, divided by `rarity`.
    fn happens(&mut self, chance: u64, rarity: Option<u64>) -> bool {
        rarity.is_some_and(|rarity| self.rng.below(1000 * rarity) < chance)
    }
}
