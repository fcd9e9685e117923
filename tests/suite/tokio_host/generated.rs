//! Random programs, correct by construction, pass and repeat exactly.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use interleavings::{async_wrap, choose, maybe_cancel, settle, time as ours, yield_now};
use tokio::{sync::Semaphore, task, time};

use super::{HAS_HOOKS, Log, MILLI, Via, hosted};
use crate::support::{
    golden::{assert_pinned, digest},
    only_failure,
};

type Program = BoxFuture<'static, ()>;

#[derive(Clone)]
struct World {
    log: Log<String>,
    lock: Arc<Semaphore>,
}

impl World {
    fn program(&self, depth: u32) -> Program {
        let (kind, log) = (choose(if depth == 0 { 1 } else { 10 }), self.log.clone());
        let part = || self.program(depth - 1);
        let (via, wait) = (Via::ALL[choose(3)], MILLI * choose(3) as u32);
        let work = match kind {
            0 => self.leaf(wait),
            1 => async_wrap(part()).boxed(),
            2 => maybe_cancel(part()).map(drop).boxed(),
            3 => later(part(), move |part| time::timeout(wait, part).map(drop)),
            4 => later(part(), move |part| ours::timeout(wait, part).map(drop)),
            5 => later([part(), part()], |[first, second]| first.then(|()| second)),
            6 => futures::future::join(part(), part()).map(drop).boxed(),
            7 => later([part(), part()], move |[victim, meanwhile]| async move {
                let victim = Via::TOKIO_TASKS[choose(2)].spawn_in_tokio(victim);
                meanwhile.await;
                victim.abort();
                drop(victim.await);
            }),
            _ => later([part(), part()], move |parts| {
                futures::future::join_all(parts.map(|part| via.spawn(part))).map(drop)
            }),
        };
        work.map(move |()| log.push(format!("{depth}/{kind} at {:?}", ours::elapsed()))).boxed()
    }

    fn leaf(&self, wait: time::Duration) -> Program {
        match choose(8) {
            0 => yield_now().boxed(),
            1 => task::yield_now().boxed(),
            2 => later(wait, time::sleep),
            3 => later(wait, ours::sleep),
            4 => later(wait, time::advance),
            5 => settle().boxed(),
            6 => later((), |()| task::spawn_blocking(|| ()).map(drop)),
            _ => later(Arc::clone(&self.lock), async move |lock| {
                let _permit = lock.acquire().await;
                time::sleep(wait).await;
            }),
        }
    }
}

/// Calls `start` only at the first poll.
fn later<T: Send + 'static, F: Future<Output = ()> + Send>(
    input: T,
    start: impl FnOnce(T) -> F + Send + 'static,
) -> Program {
    async move { start(input).await }.boxed()
}

#[test]
fn a_generated_program_comes_to_its_end_in_the_same_way_each_time() {
    for seed in 0..30 {
        let histories = Log::default();
        let harness = hosted().runs(1).seed(seed).strict_wakers(seed % 2 == 0);
        // Failing on purpose has the diagnosis repeat the run, with recording on.
        let report = harness.latency(MILLI * (seed % 3) as u32).explore(async || {
            let world = World { log: Log::default(), lock: Arc::new(Semaphore::new(1)) };
            world.program(4).await;
            histories.push(world.log.entries());
            Err::<(), _>("the end")
        });
        let report = report.unwrap();
        let failure = only_failure(&report);
        assert!(failure.message().contains("the end"), "{report}");
        assert_eq!(failure.is_reproducible(), Some(true), "{report}");
        assert_eq!(histories.entries()[0], histories.entries()[1], "seed {seed}");
    }
}

async fn history() -> String {
    let world = World { log: Log::default(), lock: Arc::new(Semaphore::new(1)) };
    futures::join!(world.program(3), world.program(3));
    digest(&world.log.entries().concat())
}

/// A seed holds for one version of tokio. These are for 1.55.0, which `Cargo.lock` has.
#[test]
fn golden_seeds_and_schedules_keep_their_meaning() {
    let pinned = match HAS_HOOKS {
        true => include_str!("golden/unstable.txt"),
        false => include_str!("golden/stable.txt"),
    };
    assert_pinned(pinned, &hosted().latency(2 * MILLI), history);
}
