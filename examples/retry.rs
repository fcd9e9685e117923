//! A payment times out after it has gone through, and its retry charges the card again.
//!
//! `latency` makes the wrapped call race with its timeout. Time is virtual, so no run waits.

use std::{cell::RefCell, time::Duration};

use interleavings::{Error, Harness, async_wrap, time};

const TIMEOUT: Duration = Duration::from_secs(5);
const ATTEMPTS: u32 = 4;

/// A mock of a payment service, which ignores a charge whose key it has seen.
#[derive(Default)]
struct Gateway {
    charges: RefCell<Vec<u32>>,
}

impl Gateway {
    async fn charge(&self, key: u32) {
        let record = async {
            let mut charges = self.charges.borrow_mut();
            if !charges.contains(&key) {
                charges.push(key);
            }
        };
        async_wrap(record).named("charge").await;
    }
}

/// Retries with a growing pause, and says whether a charge was confirmed.
async fn pay(gateway: &Gateway, key_of_attempt: fn(u32) -> u32) -> bool {
    for attempt in 0..ATTEMPTS {
        if time::timeout(TIMEOUT, gateway.charge(key_of_attempt(attempt))).await.is_ok() {
            return true;
        }
        time::sleep(Duration::from_secs(1 << attempt)).await;
    }
    false
}

async fn charges_at_most_once(key_of_attempt: fn(u32) -> u32) {
    let gateway = Gateway::default();
    let is_confirmed = pay(&gateway, key_of_attempt).await;
    let charges = gateway.charges.borrow().len();
    assert!(charges <= 1, "charged {charges} times in {:?}", time::elapsed());
    assert!(charges == 1 || !is_confirmed);
}

fn main() -> Result<(), Error> {
    // The request and the reply each take up to 4 seconds, so together they may outlast the 5.
    let harness = Harness::new().latency(Duration::from_secs(4)).ignore_env();
    let with_new_keys = async || charges_at_most_once(|attempt| attempt).await;
    let report = harness.explore(with_new_keys)?;
    println!("== A new key for each attempt ==\n{report}\n");
    assert!(report.failed() > 0 && report.passed() > 0, "the race should be found");

    let seed = report.failing_seeds()[0];
    let replay = harness.clone().runs(1).seed(seed).explore(with_new_keys)?;
    let message = replay.failures()[0].message();
    println!("== Seed {seed}, replayed ==\n{message}\n");
    assert_eq!(message, report.failures()[0].message());

    let fixed = harness.test(async || charges_at_most_once(|_| 7).await);
    println!("== One key for all attempts ==\n{fixed}");
    Ok(())
}
