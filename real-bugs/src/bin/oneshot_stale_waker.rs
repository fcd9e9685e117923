//! A `Receiver` kept its first waker when it was polled with another.

use interleavings::{Harness, spawn};
use real_bugs::{Bug, Symptom};

fn main() {
    Bug::new(Harness::new().strict_wakers(true), Symptom::Deadlock).check(async || {
        let (sender, receiver) = oneshot::channel();
        spawn(async move { sender.send("reply").unwrap() });
        assert_eq!(receiver.await, Ok("reply"));
    });
}
