//! `CancellationToken::cancelled` kept its first waker when it was polled with another.

use interleavings::{Harness, spawn};
use real_bugs::{Bug, Symptom};
use tokio_util::sync::CancellationToken;

fn main() {
    Bug::new(Harness::new().strict_wakers(true), Symptom::Deadlock).check(async || {
        let token = CancellationToken::new();
        let waiter = spawn({
            let token = token.clone();
            async move { token.cancelled().await }
        });
        let canceller = spawn(async move { token.cancel() });
        futures::try_join!(waiter, canceller).unwrap();
    });
}
