//! The edits to tokio-macros.

use super::edit::{Change, Edit, Replacement};

/// The last release that the edits are tested on.
pub const NEWEST: &str = "2.7.2";

pub const EDITS: &[Edit] = &[
    Edit {
        file: "lib.rs",
        change: Change::Append(include_str!("../../shim/tokio_macros/exports.rs")),
    },
    // A module under `entry`, so that it sees that one's private items.
    Edit {
        file: "entry/interleavings.rs",
        change: Change::Create(include_str!("../../shim/tokio_macros/test.rs")),
    },
    Edit { file: "entry.rs", change: Change::Append("pub(crate) mod interleavings;") },
    Edit {
        file: "entry.rs",
        change: Change::Replace(&[Replacement {
            old: "let body = input.body();",
            new: "let diversion = is_test.then(|| \
                  interleavings::divert(&mut input, config.flavor, config.start_paused)); \
                  let body = input.body();",
            count: 1,
        }]),
    },
    Edit {
        file: "entry.rs",
        change: Change::Replace(&[Replacement {
            old: "#crate_path::pin!(body);",
            new: "#diversion #crate_path::pin!(body);",
            count: 1,
        }]),
    },
];
