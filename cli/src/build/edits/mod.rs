//! The edits that the wrapper makes to its copies of tokio and futures-util.

mod edit;
mod edited_crate;
mod futures_util;
mod tokio;

pub use edited_crate::{EDITED_CRATES, EditedCrate};
