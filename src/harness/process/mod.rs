//! A process for each run.
//!
//! The test process has other threads, so it is not safe to fork. The *client* starts a *copy* of
//! the test binary, on this one test. When the copy comes to the same harness it becomes the
//! *server*, and forks a process for each run that the client asks for.

mod client;
mod forked;
mod launch;
mod os;
mod output;
mod select;
mod server;
mod supervise;
mod wire;

use std::{cell::RefCell, sync::Arc};

pub(super) use client::Client;

use super::{Error, Settings, campaign};
use crate::{
    executor::{Body, in_run},
    report::Findings,
};
use launch::{CallingThread, LAUNCH};

/// What a harness with this isolation found, or why it could not start.
type Conclusion = Arc<Result<Findings, String>>;

thread_local!(static EARLIER: RefCell<Vec<Conclusion>> = const { RefCell::new(Vec::new()) });

/// What a copy needs in order to come to the present harness.
pub(super) struct Lineage {
    thread: Option<CallingThread>,
    /// Those of the test's earlier harnesses with this isolation. With them, the copy passes those
    /// harnesses as the test did, and starts no copies of its own.
    earlier: Vec<Conclusion>,
}

impl Lineage {
    pub fn current() -> Self {
        Self { thread: CallingThread::current(), earlier: EARLIER.with_borrow(Clone::clone) }
    }
}

/// Makes the campaign, unless this process is a copy.
pub(super) fn run(settings: &Settings, body: &dyn Body) -> Result<Findings, Error> {
    if in_run() {
        return Err(unavailable("this harness is inside another one's run"));
    }
    if let Some(summons) = &LAUNCH.summons {
        return server::pass_or_serve(summons, settings, body).map_err(unavailable);
    }
    let result = campaign::run(settings, body);
    let conclusion = result.clone().map_err(|error| match error {
        Error::Isolation { reason } => reason,
        other => other.to_string(),
    });
    EARLIER.with_borrow_mut(|earlier| earlier.push(Arc::new(conclusion)));
    result
}

fn unavailable(reason: impl Into<String>) -> Error {
    Error::Isolation { reason: reason.into() }
}
