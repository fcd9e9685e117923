//! Two transfers take the same two locks in opposite orders, and sometimes deadlock.
//!
//! The locks are tokio's own. Code that needs no runtime runs here unchanged.

use std::rc::Rc;

use interleavings::{Error, FailureKind, Harness, JoinError, async_wrap, spawn};
use tokio::sync::Mutex;

type Accounts = Rc<[Mutex<i32>; 2]>;

async fn transfer(accounts: Accounts, from: usize, to: usize, locks_in_order: bool) {
    // The fix: everyone takes the lower account's lock first.
    let (first, second) = if locks_in_order { (from.min(to), from.max(to)) } else { (from, to) };
    let mut first_balance = accounts[first].lock().await;
    async_wrap(async {}).named("check for fraud").await;
    let mut second_balance = accounts[second].lock().await;
    let amount = if first == from { 10 } else { -10 };
    *first_balance -= amount;
    *second_balance += amount;
}

async fn opposite_transfers(locks_in_order: bool) -> Result<(), JoinError> {
    let accounts = Rc::new([Mutex::new(100), Mutex::new(100)]);
    let there = spawn(transfer(accounts.clone(), 0, 1, locks_in_order));
    let back = spawn(transfer(accounts.clone(), 1, 0, locks_in_order));
    there.await?;
    back.await?;
    assert_eq!(*accounts[0].lock().await, 100);
    Ok(())
}

fn main() -> Result<(), Error> {
    let harness = Harness::new().ignore_env();
    let report = harness.explore(async || opposite_transfers(false).await)?;
    println!("== The deadlock ==\n{report}\n");
    assert!(report.failed() > 0 && report.passed() > 0, "the deadlock should be found");

    let seed = report.failing_seeds()[0];
    let again = harness.clone().runs(1).seed(seed);
    let replay = again.explore(async || opposite_transfers(false).await)?;
    assert_eq!(replay.failures()[0].kind(), FailureKind::Deadlock);
    println!("== Seed {seed}, replayed ==\n{}\n", replay.failures()[0].message());

    println!("== Fixed ==\n{}", harness.test(async || opposite_transfers(true).await));
    Ok(())
}
