//! Stands in for `engine_run` where that is not built.

use std::io;

use interleavings_core::{
    executor::{Heartbeat, RunRequest, RunResult},
    search::TraceSink,
};

use super::spec::RunSpec;

#[cfg(feature = "tokio")]
pub(crate) fn engine_hosts_tokio() -> bool {
    false
}

pub(super) fn run(
    _: RunSpec<'_>,
    _: &Heartbeat,
    _: &RunRequest,
    _: Option<TraceSink>,
) -> io::Result<RunResult> {
    Err(io::ErrorKind::Unsupported.into())
}
