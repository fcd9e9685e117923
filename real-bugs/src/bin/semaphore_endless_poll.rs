//! `acquire_arc` spun inside one poll for as long as the permit was taken.

use std::{sync::Arc, time::Duration};

use async_lock::Semaphore;
use interleavings::{Harness, Isolation, spawn, yield_now};
use real_bugs::{Bug, Symptom, is_buggy};

fn main() {
    // Each failing run takes the whole limit, but a busy machine must not fail the fixed release.
    let limit = Duration::from_secs(if is_buggy() { 1 } else { 60 });
    let harness = Harness::new().isolation(Isolation::Process).timeout(limit);
    Bug::new(harness, Symptom::Timeout).runs(5).check(async || {
        let semaphore = Arc::new(Semaphore::new(1));
        let worker = || {
            let semaphore = semaphore.clone();
            spawn(async move {
                let _permit = semaphore.acquire_arc().await;
                yield_now().await;
            })
        };
        futures::try_join!(worker(), worker()).unwrap();
    });
}
