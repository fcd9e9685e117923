//! Drives the public API as a downstream crate would. One binary, so that it links once.

mod diagnosis;
mod harness;
mod isolation;
mod layout;
mod operations;
mod running;
mod search;
mod support;
#[cfg(feature = "tokio")]
mod tokio_host;
