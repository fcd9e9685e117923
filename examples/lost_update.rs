//! Two deposits race, and one is lost. Finds the race, replays it, and then checks the fix.
//!
//! Run it with `cargo run --example lost_update`.

use std::cell::Cell;

use futures::{join, lock::Mutex};
use interleavings::{Error, Harness, async_wrap};

/// Stands for a row in a database. `async_wrap` makes each access behave like a remote call.
#[derive(Default)]
struct Account {
    balance: Cell<u32>,
}

impl Account {
    /// Another deposit can come between the read and the write.
    async fn deposit(&self, amount: u32) {
        let seen = async_wrap(async { self.balance.get() }).named("read").await;
        async_wrap(async { self.balance.set(seen + amount) }).named("write").await;
    }
}

async fn two_deposits() {
    let account = Account::default();
    join!(account.deposit(10), account.deposit(5));
    assert_eq!(account.balance.get(), 15);
}

async fn two_deposits_under_a_lock() {
    let account = Mutex::new(Account::default());
    let deposit = async |amount| account.lock().await.deposit(amount).await;
    join!(deposit(10), deposit(5));
    assert_eq!(account.lock().await.balance.get(), 15);
}

fn main() -> Result<(), Error> {
    // In a test, `interleavings::test(100, 0, two_deposits)` would panic with this report.
    let report = Harness::new().explore(two_deposits)?;
    println!("== The race ==\n{report}\n");
    if report.runs() == 1 {
        return Ok(()); // This is the report's replay command at work.
    }
    assert!(report.failed() > 0 && report.passed() > 0, "the race should be found");

    // The seed alone gives the same run again. In a test, `INTLVS=<seed>` does this.
    let harness = Harness::new().ignore_env();
    let seed = report.failing_seeds()[0];
    let replay = harness.clone().runs(1).seed(seed).explore(two_deposits)?;
    let message = replay.failures()[0].message();
    println!("== Seed {seed}, replayed ==\n{message}\n");
    assert_eq!(message, report.failures()[0].message());

    println!("== With a lock around each deposit ==\n{}", harness.test(two_deposits_under_a_lock));
    Ok(())
}
