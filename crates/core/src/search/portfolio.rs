//! The mix of strategies. A seed selects one recipe, so the table must never change. A new strategy
//! is an [`Order`], and a recipe that [`Recipe::of`] gives to seeds whose top 16 bits are `0xFFFE`.

use super::{
    order::Order::{self, Balanced, Fifo, Lifo, Nested, Pos, Priority, Walk},
    sites::{
        Grouping::{self, Line, Phase},
        Hold,
    },
};

/// How a harness looks for failing runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Search {
    /// Each seed selects one of a mix of strategies, which between them suit every kind of race.
    #[default]
    Portfolio,
    /// Each step is a uniformly random one of those that are ready. This is a baseline: it almost
    /// never lets one task get far ahead of another.
    Random,
    /// Visits every order of the steps between awaits once, up to the number of runs.
    /// `Report::is_exhaustive` says whether it finished.
    ///
    /// Its runs have no seeds, so its failures replay by `Schedule`.
    Exhaustive,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Recipe {
    pub order: Order,
    pub hold: Option<Hold>,
    /// A lane that has just spawned a task goes on at once, so that the tasks start level.
    pub spawners_first: bool,
}

const fn plain(order: Order) -> Recipe {
    Recipe { order, hold: None, spawners_first: false }
}

const fn level(order: Order) -> Recipe {
    Recipe { order, hold: None, spawners_first: true }
}

/// Holds one site in `odds`, and releases them in the recipe's own order.
const fn held(order: Order, grouping: Grouping, odds: u64) -> Recipe {
    Recipe { hold: Some(Hold { grouping, odds, is_ranked: false }), ..level(order) }
}

/// Holds one site in `odds`, and releases them by a random priority for each site.
const fn ranked(order: Order, grouping: Grouping, odds: u64) -> Recipe {
    Recipe { hold: Some(Hold { grouping, odds, is_ranked: true }), ..level(order) }
}

/// The shares were fitted to a range of races, and then widened so that no kind is left out.
/// Neighbours differ, so that a short campaign has some of each.
const PORTFOLIO: [Recipe; 32] = [
    plain(Pos),
    held(Fifo, Line, 3),
    held(Nested, Line, 3),
    plain(Balanced),
    level(Nested),
    held(Balanced, Line, 3),
    ranked(Lifo, Line, 1),
    held(Nested, Line, 3),
    held(Fifo, Line, 6),
    held(Balanced, Line, 6),
    plain(Priority),
    held(Nested, Line, 3),
    plain(Balanced),
    held(Fifo, Line, 3),
    held(Nested, Phase, 3),
    level(Balanced),
    ranked(Walk, Phase, 4),
    held(Nested, Line, 3),
    held(Balanced, Line, 3),
    held(Fifo, Line, 3),
    plain(Nested),
    plain(Balanced),
    ranked(Priority, Line, 5),
    held(Nested, Line, 3),
    held(Balanced, Phase, 3),
    held(Fifo, Line, 3),
    level(Nested),
    held(Balanced, Line, 6),
    plain(Walk),
    held(Nested, Line, 3),
    plain(Balanced),
    held(Balanced, Line, 2),
];

impl Recipe {
    pub fn of(seed: u64, search: Search) -> Self {
        match search {
            Search::Random => plain(Walk),
            Search::Portfolio | Search::Exhaustive => {
                PORTFOLIO[(seed % PORTFOLIO.len() as u64) as usize]
            }
        }
    }

    pub fn reads_lengths(self) -> bool {
        matches!(self.order, Balanced | Nested)
    }
}
