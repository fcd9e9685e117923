//! Two permits that came back together woke only one waiter.

use std::{
    mem::forget,
    sync::{Arc, Mutex},
};

use async_lock::Semaphore;
use interleavings::Operations;

#[tokio::test]
async fn semaphore() {
    Operations::new(async || {
        // These releases have no `add_permits`, so the state starts with every permit taken.
        let semaphore = Arc::new(Semaphore::new(8));
        let taken = Vec::from_iter(std::iter::from_fn(|| semaphore.try_acquire_arc()));
        (semaphore, Mutex::new(taken))
    })
    .op("acquire", [()], async |(semaphore, _), ()| forget(semaphore.acquire().await))
    .op("release", [()], async |(_, taken), ()| drop(taken.lock().unwrap().pop()))
    .check()
    .await;
}
