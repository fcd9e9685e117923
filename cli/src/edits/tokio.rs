//! The edits to tokio.

use super::edit::{Change, Edit};

/// The releases that the edits are tested on.
pub const OLDEST: &str = "1.47.0";
pub const NEWEST: &str = "1.55.0";

pub const EDITS: &[Edit] = &[
    Edit {
        file: "__interleavings/mod.rs",
        change: Change::Create(include_str!("../../shim/tokio/mod.rs")),
    },
    Edit { file: "lib.rs", change: Change::Append("#[doc(hidden)]\npub mod __interleavings;") },
];
