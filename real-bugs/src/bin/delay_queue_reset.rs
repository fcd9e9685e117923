//! Resetting an entry of a `DelayQueue` to a time that had come did not wake the consumer.

use std::{cell::RefCell, future::poll_fn, rc::Rc, time::Duration};

use interleavings::{Harness, spawn, time};
use real_bugs::{Bug, Symptom};
use tokio_util::time::DelayQueue;

const MESSAGE: &str = "the entry came late";

fn main() {
    Bug::new(Harness::new().tokio(), Symptom::Panic(MESSAGE)).check(async || {
        let queue = Rc::new(RefCell::new(DelayQueue::new()));
        let key = queue.borrow_mut().insert("retry", Duration::from_secs(10));
        let consumer = spawn({
            let queue = queue.clone();
            poll_fn(move |cx| queue.borrow_mut().poll_expired(cx))
        });
        let hurrier = spawn(async move { queue.borrow_mut().reset(&key, Duration::ZERO) });
        futures::try_join!(consumer, hurrier).unwrap();
        assert!(time::elapsed() < Duration::from_secs(1), "{MESSAGE}");
    });
}
