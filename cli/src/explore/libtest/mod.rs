//! What the runner knows of libtest, the harness that `#[test]` functions are built with.

mod arguments;
mod listing;
mod printer;
mod transcript;

pub use arguments::Arguments;
pub use listing::{ListedTest, Listing, all_tests};
pub use printer::{Printer, Shown};
pub use transcript::Transcript;
