//! Runs the command on the crates in `tests/fixtures`, and on new ones. These tests build a lot, so
//! they are ignored unless `.ci/command` runs them.

#![cfg(target_os = "linux")]

mod errors;
mod exploring;
mod installing;
mod lints;
mod reporting;
mod support;
mod tokio_versions;
