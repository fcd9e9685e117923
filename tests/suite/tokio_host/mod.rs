//! `Harness::tokio` and `spawn_tokio`, with and without `--cfg tokio_unstable`.

mod blocking;
mod generated;
mod hangs;
mod mistakes;
mod panics;
mod races;
mod replay;
mod settings;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod sockets;
mod sync;
mod tasks;
mod time;
mod wrappers;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use interleavings::{Failure, Harness, Outcome, Report, spawn, spawn_tokio};

use crate::support::{harness, only_failure};

const HAS_HOOKS: bool = cfg!(tokio_unstable);
const MILLI: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);

fn hosted() -> Harness {
    harness().tokio().runs(30)
}

/// `Harness::test`, without the warnings that it prints.
trait Passes {
    fn passes<T: Outcome>(&self, body: impl AsyncFn() -> T + Sync) -> Report;
}

impl Passes for Harness {
    #[track_caller]
    fn passes<T: Outcome>(&self, body: impl AsyncFn() -> T + Sync) -> Report {
        let report = self.explore(body).unwrap();
        assert_eq!(report.failed(), 0, "{report}");
        report
    }
}

/// The three ways to start a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Via {
    Spawn,
    SpawnTokio,
    Tokio,
}

impl Via {
    const ALL: [Self; 3] = [Self::Spawn, Self::SpawnTokio, Self::Tokio];
    const TOKIO_TASKS: [Self; 2] = [Self::SpawnTokio, Self::Tokio];

    /// Those whose order the seed decides.
    fn controlled() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|&via| HAS_HOOKS || via != Self::Tokio)
    }

    #[track_caller]
    fn spawn<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> BoxFuture<'static, T> {
        match self {
            Self::Spawn => spawn(future).map(Result::unwrap).boxed(),
            _ => self.spawn_in_tokio(future).map(Result::unwrap).boxed(),
        }
    }

    #[track_caller]
    fn spawn_in_tokio<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        match self {
            Self::Spawn => panic!("`spawn` does not make a tokio task"),
            Self::SpawnTokio => spawn_tokio(future),
            Self::Tokio => tokio::spawn(future),
        }
    }

    /// Starts a task that nothing waits for.
    #[track_caller]
    fn detach(self, future: impl Future<Output = ()> + Send + 'static) {
        drop(self.spawn(future));
    }
}

/// A correct program passes however its tasks are started, under the waker faults too.
#[track_caller]
fn assert_correct<T: Outcome>(body: impl AsyncFn(Via) -> T + Sync) {
    for via in Via::ALL {
        for is_strict in [false, true] {
            assert_passes(&hosted().strict_wakers(is_strict), via, async || body(via).await);
        }
    }
}

#[track_caller]
fn assert_passes<T: Outcome>(harness: &Harness, via: Via, body: impl AsyncFn() -> T + Sync) {
    let report = harness.explore(body).unwrap();
    assert_eq!(report.failed(), 0, "via {via:?}: {report}");
}

/// The failure of a program that fails in every run.
#[track_caller]
fn certain_failure<T: Outcome>(harness: Harness, body: impl AsyncFn() -> T + Sync) -> Failure {
    let report = harness.runs(5).explore(body).unwrap();
    assert_eq!(report.passed(), 0, "{report}");
    only_failure(&report).clone()
}

/// The failure of a program that fails in some runs only.
#[track_caller]
fn race_in(report: &Report) -> &Failure {
    assert!(report.passed() > 0, "{report}");
    only_failure(report)
}

/// A list that tasks add to without an await.
#[derive(Clone, Default)]
struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    fn distinct(&self) -> usize
    where
        T: Ord,
    {
        self.entries().into_iter().collect::<std::collections::BTreeSet<_>>().len()
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
