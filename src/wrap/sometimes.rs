//! A check that the runs reach the case that a test is about.

use std::panic::Location;

use super::reach::with_run;

/// Expects `condition` to be true in at least one of the harness's runs.
///
/// A pass says nothing of a case that no run reached, such as a timeout that cannot fire. If every
/// run passes and the condition was never true, the harness gives
/// [`Error::NeverTrue`](crate::Error::NeverTrue), which fails the test.
///
/// Calls with the same label are one condition, and the first 1,000 labels count. A call that no run
/// comes to is not known, so put it where every run passes. A replay, or one shard of several, makes
/// too few of the runs to judge, and does not fail. Outside a run this does nothing.
///
/// ```
/// use interleavings::{sometimes, spawn, test, yield_now};
///
/// test(100, 0, async || {
///     let flush = spawn(async {});
///     yield_now().await;
///     sometimes(!flush.is_finished(), "the flush is still pending");
///     flush.await
/// });
/// ```
#[track_caller]
pub fn sometimes(condition: bool, label: &str) {
    let site = Location::caller();
    with_run(|run| run.note_condition(label, condition, site));
}
