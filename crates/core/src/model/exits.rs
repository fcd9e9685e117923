//! The ways out of the user's `select!`s and timeouts, and which of them were taken.

use std::collections::BTreeMap;

use super::place::Place;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Exit {
    Branch { select: Place, line: u32 },
    Timeout(Place),
}

/// Those that one run came to, or any run of a campaign, and whether it was ever taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Listed", into = "Listed"))]
pub struct Exits(BTreeMap<Exit, bool>);

/// The keys of a JSON object must be text.
type Listed = Vec<(Exit, bool)>;

impl From<Listed> for Exits {
    fn from(listed: Listed) -> Self {
        Self(listed.into_iter().collect())
    }
}

impl From<Exits> for Listed {
    fn from(exits: Exits) -> Self {
        exits.0.into_iter().collect()
    }
}

impl Exits {
    pub fn note(&mut self, exit: Exit, is_taken: bool) {
        *self.0.entry(exit).or_default() |= is_taken;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(exit, &is_taken)| self.note(exit.clone(), is_taken));
    }

    /// A sentence for each that was taken, or for each that was not, saying that it was not.
    pub fn sentences(&self, were_taken: bool) -> Vec<String> {
        let listed = self.0.iter().filter(|&(_, &is_taken)| is_taken == were_taken);
        let sentence = |(exit, _): (&Exit, _)| match exit {
            Exit::Branch { select, line } => format!(
                "The branch at line {line} of the `select!` at {select} never won. If it waits for \
                 a timer, `--latency` with a longer time than that would reach it."
            ),
            Exit::Timeout(place) => format!(
                "The timeout at {place} never fired. `--latency` with a longer time than its own \
                 would reach it."
            ),
        };
        listed.map(sentence).collect()
    }
}
