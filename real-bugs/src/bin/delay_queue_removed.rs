//! Removing the last entry of a `DelayQueue` did not wake the task that was draining it.

use std::{cell::RefCell, future::poll_fn, rc::Rc, time::Duration};

use interleavings::{Harness, spawn};
use real_bugs::{Bug, Symptom};
use tokio_util::time::DelayQueue;

fn main() {
    Bug::new(Harness::new().tokio(), Symptom::Deadlock).check(async || {
        let queue = Rc::new(RefCell::new(DelayQueue::new()));
        let key = queue.borrow_mut().insert("retry", Duration::from_secs(10));
        let drainer = spawn({
            let queue = queue.clone();
            async move { while poll_fn(|cx| queue.borrow_mut().poll_expired(cx)).await.is_some() {} }
        });
        let remover = spawn(async move { queue.borrow_mut().remove(&key) });
        futures::try_join!(drainer, remover).unwrap();
    });
}
