//! What the library, the engine and the command of `interleavings` have in common.
//!
//! This crate has no stable interface. Use the crate `interleavings`, which re-exports what is public.

pub mod campaign;
pub mod diagnose;
pub mod executor;
pub mod model;
#[cfg(all(feature = "process", unix))]
pub mod process;
pub mod report;
pub mod search;
pub mod source;
pub mod sync;

/// This crate's source, from which the command builds the engine.
#[cfg(feature = "sources")]
pub const SOURCES: interleavings_protocol::Sources = interleavings_protocol::Sources {
    manifest: include_str!("../Cargo.toml"),
    src: include_dir::include_dir!("$CARGO_MANIFEST_DIR/src"),
};
