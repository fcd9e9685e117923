//! What the tests found, as text and as a page.

mod counts;
mod hold;
mod page;
mod record;
mod skips;
mod sources;
mod text;
mod warnings;

pub use hold::{await_runners, hold_records};
pub use record::{SkipsFound, Summary, add_record, add_skips_found};
