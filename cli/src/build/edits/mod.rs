//! The edits that the wrapper makes to its copies of tokio and tokio-macros.

mod edit;
mod edited_crate;
mod tokio;
mod tokio_macros;

pub use edited_crate::{EDITED_CRATES, EditedCrate, Sources};
