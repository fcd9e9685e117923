//! What `cargo interleavings` adds to tokio: points at which it calls the library, and a runtime
//! whose tasks the library runs. Until the library installs its hooks, nothing changes.

#![allow(missing_docs, missing_debug_implementations, unreachable_pub, dead_code)]

mod hooks;
#[cfg(feature = "test-util")]
mod runtime;
#[cfg(feature = "rt")]
mod task;

pub use hooks::*;
#[cfg(feature = "test-util")]
pub use runtime::*;
#[cfg(feature = "rt")]
pub use task::*;
#[cfg(feature = "macros")]
pub use tokio_macros::interleavings_line_of as line_of;

/// The library re-exports these, so that a test can name them whatever it calls tokio.
pub mod attributes {
    #[cfg(feature = "macros")]
    pub use tokio_macros::interleavings_explore as explore;
}
