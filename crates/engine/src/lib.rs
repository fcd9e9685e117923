//! What `cargo interleavings` links into a test, to run its threads and tasks one at a time.
//!
//! The command builds this crate with the user's compiler, as a library with a std of its own. So
//! nothing here uses the test's allocator or its thread-locals, and none of it is instrumented. The
//! crate has no Rust interface: `ARCHITECTURE.md` says how a test reaches it.

#![cfg_attr(not(all(linked, stand_ins)), allow(unused, reason = "the stand-ins use it"))]

mod command;
mod library;
mod outside;
mod runtimes;
mod sys;
mod threads;

/// This crate's source, from which the command builds it for the user's tests.
#[cfg(feature = "sources")]
pub const SOURCES: interleavings_protocol::Sources = interleavings_protocol::Sources {
    manifest: include_str!("../Cargo.toml"),
    src: include_dir::include_dir!("$CARGO_MANIFEST_DIR/src"),
};
