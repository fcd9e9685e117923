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
mod sandbox;
mod select;
mod server;
mod supervise;
mod wire;

pub(super) use client::Client;
pub(crate) use launch::{CallHistory, is_copy};
#[cfg(interleavings_command)]
pub(crate) use sandbox::leave_the_network;
pub(crate) use server::serve_if_copy;
