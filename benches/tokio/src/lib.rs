//! Three ordinary tokio programs, and ten with a race between two awaits.

pub mod between_awaits;
mod http;
mod without_io;

/// What the programs call tokio and `std::sync`.
use {std::sync, tokio as runtime};

pub use http::http;
pub use without_io::{pipeline, pool};

/// The same source, on shuttle's stand-ins.
#[cfg(feature = "shuttle")]
#[path = "."]
#[expect(clippy::duplicate_mod)]
pub mod on_shuttle {
    pub mod between_awaits;
    mod without_io;

    use shuttle::sync;
    use shuttle_tokio as runtime;
    pub use without_io::{pipeline, pool};
}

/// Calls a macro with the names of the programs in [`between_awaits`].
#[macro_export]
macro_rules! with_races {
    ($macro:ident) => {
        $macro! {
            claimed_twice claimed_twice_amid_other_work initialised_twice over_the_limit freed_twice
            audit_during_a_transfer stale_cache torn_in_one_round three_inside changed_and_changed_back
        }
    };
}
