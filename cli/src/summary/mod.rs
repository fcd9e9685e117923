//! What the tests found, as text and as a page.

mod counts;
mod page;
mod record;
mod text;

pub use record::{Summary, add_record};
