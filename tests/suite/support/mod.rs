//! What the tests share.

mod child;
pub mod golden;

use std::cell::Cell;

pub use child::{Child, Output};
use interleavings::{Failure, Harness, Outcome, Report, async_wrap};

/// A harness whose report does not depend on the variables that the suite was started with.
pub fn harness() -> Harness {
    Harness::new().ignore_env()
}

/// 100 runs of `body`.
#[track_caller]
pub fn explore<T: Outcome>(body: impl AsyncFn() -> T + Sync) -> Report {
    harness().explore(body).unwrap()
}

#[track_caller]
pub fn only_failure(report: &Report) -> &Failure {
    let [failure] = report.failures() else { panic!("expected one distinct failure:\n{report}") };
    failure
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: impl AsRef<str>) {
    let (text, part) = (text.to_string(), part.as_ref());
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Fails in some orders and passes in others.
pub async fn lost_update() {
    let balance = Cell::new(0);
    let deposit = async |amount| {
        let seen = async_wrap(async { balance.get() }).await;
        async_wrap(async { balance.set(seen + amount) }).await;
    };
    futures::join!(deposit(10), deposit(5));
    assert_eq!(balance.get(), 15);
}
