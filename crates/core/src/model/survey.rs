//! Where the lanes of one run met, which is what the search learns from.
//!
//! Addresses differ from run to run. So an operation is known by its *context*, which is a hash of
//! its kind, of the calls that led to it, and of where its task was spawned.

use super::{LaneKey, mix};

/// How likely it is that a stop at a context shows something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Interest {
    /// No other lane has been seen to care about what it touches.
    #[default]
    Private,
    /// A stop at another context mostly does the same. An unlock is one such, and so is an access
    /// that always holds one lock.
    Minor,
    /// Its order against another lane's operation is open.
    Major,
    /// It is between two branches of a `select!`. There are few of these, and many races.
    Branching,
    /// It is a request to a server in another process. A service has most of its races there.
    Request,
    /// It is a place at which a connection may break, and no place to stop.
    Break,
}

/// How one lane came to one context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Visits {
    /// The context.
    pub context: u64,
    /// The lane. `None` stands for all the lanes that are not listed.
    pub lane: Option<LaneKey>,
    /// How often the lane came there.
    pub count: u64,
    /// What a stop there could show.
    pub interest: Interest,
    /// Whether something else could have happened during a stop.
    pub has_company: bool,
    /// Whether a report should name its line. An unlock says no more than its lock did.
    pub is_worth_naming: bool,
    /// The first context that touched its object, by which those of one object are grouped.
    pub object: u64,
    /// A hash of where its task was spawned, if that is in the user's own code.
    pub own_origin: Option<u64>,
}

impl Visits {
    /// Stands for all but the count, which differs from run to run and teaches little.
    pub fn digest(&self) -> u64 {
        let flags = [self.interest as u64, self.has_company.into(), self.is_worth_naming.into()];
        let lane = self.lane.map_or(1, |lane| lane.0);
        [lane, self.object].into_iter().chain(flags).fold(mix(0, self.context), mix)
    }
}

/// Two lanes' operations on one object, of which one writes, with no such operation between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Conflict {
    /// The context of the one that came first.
    pub earlier: u64,
    /// The context of the other.
    pub later: u64,
}

impl Conflict {
    /// A number that stands for the conflict among the known findings.
    pub fn digest(self) -> u64 {
        mix(mix(1, self.earlier), self.later)
    }
}

/// What one run's atomic operations have shown. It leaves out the findings that were known.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Survey {
    /// How many atomic operations the test's code made.
    pub operations: u64,
    /// The seed that its scenario came from, if it has one.
    pub scenario: Option<u64>,
    /// Two runs with the same signature took all that conflicts in the same order.
    pub signature: u64,
    /// How the lanes came to the contexts.
    pub visits: Vec<Visits>,
    /// The conflicts between contexts of major interest.
    pub conflicts: Vec<Conflict>,
}
