//! Stands in for `process` where that is not built.

use interleavings_core::executor::{RunRequest, RunResult};

use super::spec::{EarlierResult, RunSpec, Unavailable};

pub(crate) struct CallHistory;

impl CallHistory {
    pub fn of_this_thread(_earlier: Vec<EarlierResult>) -> Self {
        Self
    }
}

pub(super) enum Client {}

impl Client {
    pub fn start(_: RunSpec<'_>, _: &CallHistory, _jobs: usize) -> Result<Self, Unavailable> {
        Err(Unavailable::process("it needs Linux, and the `process` feature of interleavings"))
    }

    pub fn run(&mut self, _: &RunRequest) -> Result<RunResult, Unavailable> {
        match *self {}
    }
}

pub(crate) fn is_copy() -> bool {
    false
}

pub(crate) fn serve_if_copy(_: RunSpec<'_>) -> Option<EarlierResult> {
    None
}
