//! What the client, the server and the runs say to each other.

use std::{collections::VecDeque, ffi::OsString};

use interleavings_core::{executor::RunResult, model::Place};
use serde::{Deserialize, Serialize};

use crate::isolate::spec::EarlierResult;

/// The client's first message. The server answers with an [`Arrival`].
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub earlier: VecDeque<EarlierResult>,
    /// The client's folder, which the server removes if the client is killed.
    pub folder: OsString,
}

/// The place of the harness that the server has come to, or why it cannot make runs there.
pub(super) type Arrival = Result<Place, String>;

/// A run's result, or why it could not be started, which is no failure of the test.
pub(super) type Answer = Result<RunResult, String>;

/// The first byte of each line from a run, so that the server need not decode the rest.
pub(super) mod tag {
    /// The line has an entry of the run's trace, sent at once so that a crash can be explained.
    pub const ENTRY: u8 = b'E';
    /// The run's time is up. The line has the notes on where the run is.
    pub const OVERDUE: u8 = b'O';
    /// The line has the run's [`Answer`](super::Answer).
    pub const ANSWER: u8 = b'A';
}
