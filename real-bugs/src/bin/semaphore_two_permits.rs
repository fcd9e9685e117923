//! Two permits that came back together woke only one waiter.

use std::rc::Rc;

use async_lock::{Barrier, Semaphore};
use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom};

fn main() {
    Bug::new(Harness::new(), Symptom::Deadlock).check(async || {
        let semaphore = Rc::new(Semaphore::new(2));
        let both_in = Rc::new(Barrier::new(2));
        let permits = [semaphore.acquire().await, semaphore.acquire().await];
        let worker = || {
            let (semaphore, both_in) = (semaphore.clone(), both_in.clone());
            spawn(async move {
                let _permit = semaphore.acquire().await;
                both_in.wait().await;
            })
        };
        let (first, second) = (worker(), worker());

        yield_now().await;
        drop(permits);
        futures::try_join!(first, second).unwrap();
    });
}
