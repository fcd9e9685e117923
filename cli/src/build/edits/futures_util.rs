//! The edits to futures-util, which let a search try each branch of its `select!`.

use super::edit::{Change, Edit};

const FILE: &str = "async_await/random.rs";

/// `select!` seeds its generator by counting threads, so every run would take the same branches. With
/// these edits it tells the engine, and seeds it as a `HashMap` is, which follows the run's seed.
pub const EDITS: &[Edit] = &[
    Edit {
        file: FILE,
        change: Change::ReplaceAll { old: "DefaultHasher::new()", new: "new_seeded_hasher()" },
    },
    Edit { file: FILE, change: Change::Append(include_str!("../../../shim/futures_util.rs")) },
];
