//! What code sees inside a run: tasks, wrappers, callbacks, time and faults.

mod api;
mod blocking;
mod callbacks;
mod cancellation;
mod combinators;
mod endings;
mod graphs;
mod hangs;
mod io;
mod outside;
mod streams;
mod tasks;
mod threads;
mod time;
mod wakers;
mod wraps;

use std::{collections::BTreeSet, sync::Mutex, time::Duration};

use interleavings::{Harness, Outcome, Search};

use crate::support::harness;

const SECOND: Duration = Duration::from_secs(1);

/// Every combination of the settings that change what a run may do.
fn all_settings() -> Vec<Harness> {
    let mut all = Vec::new();
    for search in [Search::Portfolio, Search::Random, Search::Exhaustive] {
        for strict in [false, true] {
            for latency in [Duration::ZERO, Duration::from_millis(10)] {
                all.push(Harness::new().search(search).strict_wakers(strict).latency(latency));
            }
        }
    }
    #[cfg(feature = "tokio")]
    all.extend([false, true].map(|strict| Harness::new().tokio().strict_wakers(strict)));
    all
}

/// For a correct program. `INTLVR` makes the hunt for a false alarm longer.
#[track_caller]
fn never_fails<T: Outcome>(body: impl AsyncFn() -> T + Sync) {
    for settings in all_settings() {
        let report = settings.clone().runs(32).diagnose(false).explore(&body).unwrap();
        assert_eq!(report.failed(), 0, "{settings:?}\n{report}");
    }
}

/// All that `body` gives in the runs of `settings`, none of which may fail.
#[track_caller]
fn outcomes_with<T: Ord + Send>(
    settings: Harness,
    body: impl AsyncFn() -> T + Sync,
) -> BTreeSet<T> {
    let seen = Mutex::new(BTreeSet::new());
    let report = settings.explore(async || {
        let outcome = body().await;
        seen.lock().unwrap().insert(outcome);
    });
    let report = report.unwrap();
    assert_eq!(report.failed(), 0, "{report}");
    seen.into_inner().unwrap()
}

#[track_caller]
fn outcomes<T: Ord + Send>(body: impl AsyncFn() -> T + Sync) -> BTreeSet<T> {
    outcomes_with(harness().runs(1_000), body)
}

/// Does its work when it is dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// How a report names a line of the calling file.
#[track_caller]
fn place(line: u32) -> String {
    format!("{}:{line}", std::panic::Location::caller().file())
}
