//! The edits to futures-util, which let a search try each branch of its `select!`, its joins and its sets.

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

/// Puts `$statement` behind `$old`, in a file of `FuturesUnordered`'s. Only std can reach the engine.
macro_rules! in_sets {
    ($file:literal, $old:literal, $statement:literal) => {
        Edit {
            file: concat!("stream/futures_unordered/", $file),
            change: Change::ReplaceAll {
                old: $old,
                new: concat!($old, " #[cfg(feature = \"std\")] ", $statement),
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

    // Longer joins, `buffer_unordered`, `select_all` and their like keep their futures in a `FuturesUnordered`.
    in_sets!("mod.rs", "self.ready_to_run_queue.waker.register(cx.waker());", "let _in_set = crate::__interleavings::InSet;"),
    Edit {
        file: "stream/futures_unordered/mod.rs",
        change: Change::ReplaceAll {
            old: "let mut cx = Context::from_waker(&waker);",
            new: "#[cfg(feature = \"std\")] let _in_member = crate::__interleavings::InMember::poll(cx.waker(), &waker); \
                  let mut cx = Context::from_waker(&waker);",
        },
    },
    in_sets!("mod.rs", "fn release_task(&mut self, task: Arc<Task<Fut>>) {",
        "crate::__interleavings::tell_of_future(&*task, crate::__interleavings::FutureEvent::Dropped);"),
    in_sets!("task.rs", "fn wake_by_ref(arc_self: &Arc<Self>) {",
        "crate::__interleavings::tell_of_future(&**arc_self, crate::__interleavings::FutureEvent::Woken);"),

    // A test that polls by hand expects what is ready to be so, and so is never made to yield there.
    polling!("async_await/poll.rs", "ByHand", "self.future.poll_unpin(cx)"),
    polling!("future/poll_immediate.rs", "ByHand", "inner.poll(cx)"),
];
