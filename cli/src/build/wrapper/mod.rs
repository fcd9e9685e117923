//! Stands between Cargo and rustc, and changes how the crates for the target are compiled.

mod compile;
mod dep_info;
mod edited_copy;
mod flags;
mod stamp;

pub use compile::wrap_rustc;
pub use stamp::stamps;
