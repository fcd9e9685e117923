//! Stands between Cargo and rustc, and changes how the crates for the target are compiled.

mod atomics;
mod call;
mod compile;
mod dep_info;
mod flags;

pub use compile::{run, stamps};
