//! A process for each run.
//!
//! The test process has other threads, so it is not safe to fork. The *client* starts the test
//! binary again, on this one test. When that copy comes to the same harness it becomes the
//! *server*, and forks a process for each run that the client asks for.

mod client;
mod fork;
mod os;
mod server;
mod wire;

use std::{cell::RefCell, sync::Arc};

pub(super) use client::Client;

use super::{Error, Settings, campaign};
use crate::{
    executor::{Body, in_run},
    report::Findings,
};

/// What each of a test's earlier harnesses with this isolation found, or its error. The server
/// gives these back and does not search again, which would start servers of its own.
type Earlier = Vec<Arc<Result<Findings, String>>>;

thread_local!(static EARLIER: RefCell<Earlier> = const { RefCell::new(Vec::new()) });

/// What a new copy of the test needs in order to come to the present harness.
pub(super) struct Lineage(Earlier);

impl Lineage {
    pub fn current() -> Self {
        Self(EARLIER.with_borrow(Clone::clone))
    }
}

/// Searches, unless this process was started as a server.
pub(super) fn run(settings: &Settings, body: &dyn Body) -> Result<Findings, Error> {
    if in_run() {
        return Err(unavailable(
            "a harness inside another one's run cannot be started again alone",
        ));
    }
    if let Some(earlier) = server::serve_if_asked(settings, body) {
        return earlier.map_err(unavailable);
    }
    let result = campaign::run(settings, body);
    let kept = result.as_ref().map(Clone::clone).map_err(ToString::to_string);
    EARLIER.with_borrow_mut(|earlier| earlier.push(Arc::new(kept)));
    result
}

fn unavailable(reason: impl ToString) -> Error {
    Error::Isolation { reason: reason.to_string() }
}
