//! What `cargo interleavings` adds to tokio.

/// The library re-exports these, so that a test can name them whatever it calls tokio.
pub mod attributes {
    #[cfg(feature = "macros")]
    pub use tokio_macros::interleavings_explore as explore;
}
