//! A fair mutex goes to a `lock()` future that is no longer polled, and stays with it.
//!
//! This bug is in the caller, on any tokio. The fix is to drop that future.

use std::rc::Rc;

use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom, is_buggy};
use tokio::sync::Mutex;

fn main() {
    let keeps_first_attempt = is_buggy();
    Bug::new(Harness::new(), Symptom::Deadlock).check(async || {
        let mutex = Rc::new(Mutex::new(()));
        let holder = spawn({
            let mutex = mutex.clone();
            async move {
                let _guard = mutex.lock().await;
                yield_now().await;
            }
        });
        let client = spawn(async move {
            let mut first_attempt = Box::pin(mutex.lock());
            if futures::poll!(&mut first_attempt).is_ready() {
                return;
            }
            if !keeps_first_attempt {
                drop(first_attempt);
            }
            let _guard = mutex.lock().await;
        });
        futures::try_join!(holder, client).unwrap();
    });
}
