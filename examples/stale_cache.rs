//! A cache is filled with a value that a write has already replaced.
//!
//! The code under test knows nothing of interleavings: only the mock of its store does.

use std::sync::Mutex;

use async_trait::async_trait;
use futures::join;
use interleavings::{Error, Harness, async_wrap};

#[async_trait]
trait Store: Sync {
    async fn load(&self) -> u32;
    async fn save(&self, price: u32);
}

#[derive(Default)]
struct Cached {
    price: Option<u32>,
    writes: u64,
}

struct Cache<S> {
    store: S,
    entry: Mutex<Cached>,
    /// The fix: a value that was loaded across a write is not kept.
    checks_for_writes: bool,
}

impl<S: Store> Cache<S> {
    async fn get(&self) -> u32 {
        let Cached { price, writes } = *self.entry.lock().unwrap();
        if let Some(price) = price {
            return price;
        }
        // While the reply is on its way, a whole `set` can begin and end.
        let price = self.store.load().await;
        let mut entry = self.entry.lock().unwrap();
        if !self.checks_for_writes || entry.writes == writes {
            entry.price = Some(price);
        }
        price
    }

    async fn set(&self, price: u32) {
        self.store.save(price).await;
        let mut entry = self.entry.lock().unwrap();
        *entry = Cached { price: None, writes: entry.writes + 1 };
    }
}

struct MockStore(Mutex<u32>);

#[async_trait]
impl Store for MockStore {
    async fn load(&self) -> u32 {
        async_wrap(async { *self.0.lock().unwrap() }).named("load").await
    }

    async fn save(&self, price: u32) {
        async_wrap(async { *self.0.lock().unwrap() = price }).named("save").await;
    }
}

async fn read_during_a_write(checks_for_writes: bool) {
    let store = MockStore(Mutex::new(100));
    let cache = Cache { store, entry: Mutex::default(), checks_for_writes };
    join!(cache.get(), cache.set(120));
    assert_eq!(cache.get().await, 120, "the cache is stale");
}

fn main() -> Result<(), Error> {
    let harness = Harness::new().runs(1_000).ignore_env();
    let report = harness.explore(async || read_during_a_write(false).await)?;
    println!("== The race ==\n{report}\n");
    assert!(report.failed() > 0 && report.passed() > 0, "the race should be found");

    // A schedule is the failing run, shrunk. Pin it in a regression test with `replay`.
    let schedule = report.failures()[0].schedule().expect("the failure repeats");
    let replay = Harness::new()
        .replay(schedule.clone())
        .explore(async || read_during_a_write(false).await)?;
    println!("== Schedule {schedule}, replayed ==\n{}\n", replay.failures()[0].message());

    println!("== Fixed ==\n{}", harness.test(async || read_during_a_write(true).await));
    Ok(())
}
