//! The edits to futures-util, which let a search try each branch of its `select!` and its joins.

use super::edit::{Change, Edit};

/// Tells the engine of each `$poll` in `$file`, which is of this kind.
macro_rules! polling {
    ($file:literal, $kind:literal, $poll:literal) => {
        Edit {
            file: $file,
            change: Change::ReplaceAll {
                old: $poll,
                new: concat!("crate::__interleavings::Polling::", $kind, ".during(|| ", $poll, ")"),
            },
        }
    };
}

#[rustfmt::skip]
pub const EDITS: &[Edit] = &[
    Edit { file: "__interleavings/mod.rs", change: Change::Create(include_str!("../../../shim/futures_util.rs")) },
    Edit { file: "lib.rs", change: Change::Append("mod __interleavings;") },

    // `select!` seeds its generator by counting threads, so every run would take the same branches.
    Edit {
        file: "async_await/random.rs",
        change: Change::ReplaceAll { old: "DefaultHasher::new()", new: "crate::__interleavings::new_seeded_hasher()" },
    },

    // Each branch of a `join!`, a `try_join!` or a short `join_all` is in one of these two.
    polling!("future/maybe_done.rs", "Branch", "Pin::new_unchecked(f).poll(cx)"),
    polling!("future/try_maybe_done.rs", "Branch", "Pin::new_unchecked(f).try_poll(cx)"),

    // A test that polls by hand expects what is ready to be so, and so is never made to yield there.
    polling!("async_await/poll.rs", "ByHand", "self.future.poll_unpin(cx)"),
    polling!("future/poll_immediate.rs", "ByHand", "inner.poll(cx)"),
];
