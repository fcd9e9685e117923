//! Where a connection broke, in terms that hold in another run.

/// How far the client of a broken connection got. A control run resets the connection there too, but
/// delivers nothing of a request that had no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Cut {
    /// A hash of the lane that made the connection, and of how many it had made before.
    pub connection: u64,
    /// The number, from 1, of its last exchange. One begins with each write that follows a read.
    pub exchange: u32,
    /// How many bytes the client wrote in that exchange.
    pub written: u64,
    /// How many bytes the client then read.
    pub read: u64,
}
