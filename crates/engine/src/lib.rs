//! The engine.

/// This crate's source, from which the command builds it for the user's tests.
#[cfg(feature = "sources")]
pub const SOURCES: interleavings_protocol::Sources = interleavings_protocol::Sources {
    manifest: include_str!("../Cargo.toml"),
    src: include_dir::include_dir!("$CARGO_MANIFEST_DIR/src"),
};
