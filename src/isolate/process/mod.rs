//! A process for each run.
//!
//! The test process has other threads, so it is not safe to fork. The *client* starts a *copy* of
//! the test binary, on this one test. When the copy comes to the same harness it becomes the
//! *server*, and forks a process for each run that the client asks for.

mod client;
mod forked;
mod launch;
mod messages;
mod select;
mod server;
mod supervise;

pub(super) use client::Client;
pub(crate) use launch::{CallHistory, is_copy};
pub(crate) use server::serve_if_copy;
