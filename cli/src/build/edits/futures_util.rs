//! The edits to futures-util, which let a search try each branch of its `select!` and its joins.

use super::edit::{Change, Edit};

const RANDOM: &str = "async_await/random.rs";

#[rustfmt::skip]
pub const EDITS: &[Edit] = &[
    Edit { file: "__interleavings/mod.rs", change: Change::Create(include_str!("../../../shim/futures_util.rs")) },
    Edit { file: "lib.rs", change: Change::Append("mod __interleavings;") },

    // `select!` seeds its generator by counting threads, so every run would take the same branches.
    Edit {
        file: RANDOM,
        change: Change::ReplaceAll { old: "DefaultHasher::new()", new: "crate::__interleavings::new_seeded_hasher()" },
    },

    // Each branch of a `join!`, a `try_join!` or a short `join_all` is in one of these two.
    Edit {
        file: "future/maybe_done.rs",
        change: Change::ReplaceAll {
            old: "Pin::new_unchecked(f).poll(cx)",
            new: "crate::__interleavings::as_branch(|| Pin::new_unchecked(f).poll(cx))",
        },
    },
    Edit {
        file: "future/try_maybe_done.rs",
        change: Change::ReplaceAll {
            old: "Pin::new_unchecked(f).try_poll(cx)",
            new: "crate::__interleavings::as_branch(|| Pin::new_unchecked(f).try_poll(cx))",
        },
    },
];
