//! The one edit to futures-util.

use super::edit::{Change, Edit};

/// `select!` seeds its generator by counting threads, so every run would take the same branches. With
/// this, it seeds it as a `HashMap` is, which follows the run's seed.
pub const EDITS: &[Edit] = &[Edit {
    file: "async_await/random.rs",
    change: Change::ReplaceAll {
        old: "DefaultHasher::new()",
        new: "std::hash::BuildHasher::build_hasher(&std::hash::RandomState::new())",
    },
}];
