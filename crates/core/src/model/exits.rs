//! The ways out of the user's `select!`s, timeouts and connections, and which of them were taken.

use std::collections::BTreeMap;

use super::place::Place;

/// One way in which a `select!`, a timeout or a connection can end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Exit {
    /// A branch of a `select!` wins.
    Branch {
        /// The line of the `select!`.
        select: Place,
        /// The line of the branch.
        line: u32,
    },
    /// The timeout at this line fires.
    Timeout(Place),
    /// Something goes wrong with a connection. It counts as taken wherever `--faults` is given.
    Fault,
}

impl Exit {
    /// Says that no run took it, and what would.
    pub fn sentence(&self) -> String {
        match self {
            Self::Branch { select, line } => format!(
                "The branch at line {line} of the `select!` at {select} never won. If it waits for \
                 a timer, `--latency` with a longer time than that would reach it."
            ),
            Self::Timeout(place) => format!(
                "The timeout at {place} never fired. `--latency` with a longer time than its own \
                 would reach it."
            ),
            Self::Fault => "Nothing went wrong with the test's connections. `--faults` would try \
                            short reads and writes, resets and early closes."
                .to_owned(),
        }
    }
}

/// The exits that one run or a whole campaign came to, and whether each was ever taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Listed", into = "Listed"))]
pub struct Exits(BTreeMap<Exit, bool>);

/// Exits are sent as a list, since the keys of a JSON object must be text.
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
    /// Notes that a run came to `exit`, and whether the run took it.
    pub fn note(&mut self, exit: Exit, is_taken: bool) {
        *self.0.entry(exit).or_default() |= is_taken;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(exit, &is_taken)| self.note(exit.clone(), is_taken));
    }

    /// Gives a sentence of the form "no run took this exit" for each exit that was taken, or for
    /// each that was not. The sentences of taken exits cancel the same ones from other tests.
    pub fn sentences(&self, were_taken: bool) -> Vec<String> {
        let listed = self.0.iter().filter(|&(_, &is_taken)| is_taken == were_taken);
        listed.map(|(exit, _)| exit.sentence()).collect()
    }
}
