//! The table through which a test's code reaches the engine.
//!
//! The engine is built by the same compiler as the test, so both lay these types out alike. But it
//! has a std of its own. So memory is freed by the side that allocated it, which [`Foreign`] sees to,
//! and a panic is caught before it crosses to the other side.
//!
//! This folder is also compiled into the edited crates. So it uses only std, keeps to the 2018 edition,
//! and does not count on std's prelude.

mod base;
mod library;
mod runtimes;
mod table;

pub use base::{Foreign, PollFn, Site};
pub use library::*;
pub use runtimes::*;
pub use table::{Engine, Panic, TABLE_NAME, Table, engine};
