//! Three ordinary tokio programs.

mod http;
mod without_io;

pub use http::http;
pub use without_io::{pipeline, pool};

/// What `without_io` calls tokio.
use tokio as runtime;

/// The same source, on shuttle's stand-in for tokio.
#[cfg(feature = "shuttle")]
#[path = "."]
pub mod on_shuttle {
    #[expect(clippy::duplicate_mod)]
    mod without_io;

    use shuttle_tokio as runtime;
    pub use without_io::{pipeline, pool};
}
