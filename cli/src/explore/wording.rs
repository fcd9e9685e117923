//! Puts a fault into one line.

use interleavings_core::model::{Fault, excerpt};

/// How much of a message goes into a reason.
pub const LONGEST_REASON: usize = 200;

/// The fault in one short line.
pub fn describe(fault: &Fault) -> String {
    excerpt(&format!("{}: {}", fault.title(), fault.opening()), LONGEST_REASON)
}
