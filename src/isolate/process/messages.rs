//! What the client, the server and the runs say to each other.

use std::{collections::VecDeque, ffi::OsString};

use interleavings_core::executor::RunResult;
use serde::{Deserialize, Serialize};

use crate::isolate::spec::EarlierResult;

/// The client's first message. The server answers with the place of its harness.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub earlier: VecDeque<EarlierResult>,
    /// The client's folder, which the server removes if the client is killed.
    pub folder: OsString,
}

/// A run's result, or why it could not be started, which is no failure of the test.
pub(super) type Answer = Result<RunResult, String>;

/// The first byte of each line from a run, so that the server need not decode the rest.
pub(super) mod tag {
    /// An entry of its trace, sent at once so that a crash can be explained.
    pub const ENTRY: u8 = b'E';
    /// Its time is up. This has the notes on where it is.
    pub const OVERDUE: u8 = b'O';
    pub const ANSWER: u8 = b'A';
}
