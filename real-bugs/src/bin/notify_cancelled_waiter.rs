//! Dropping a waiter that `notify_waiters` had woken threw away the permit of a `notify_one`.

use std::rc::Rc;

use interleavings::{Harness, maybe_cancel, spawn};
use real_bugs::{Bug, Symptom};
use tokio::sync::Notify;

fn main() {
    Bug::new(Harness::new(), Symptom::Deadlock).check(async || {
        let notify = Rc::new(Notify::new());
        let early = spawn({
            let notify = notify.clone();
            async move {
                // A waiter that comes after `notify_waiters` takes the permit, so it passes one on.
                if maybe_cancel(notify.notified()).await.is_some() {
                    notify.notify_one();
                }
            }
        });
        let notifier = spawn({
            let notify = notify.clone();
            async move {
                notify.notify_waiters();
                notify.notify_one();
            }
        });
        futures::try_join!(early, notifier).unwrap();

        let late = spawn(async move { notify.notified().await });
        late.await.unwrap();
    });
}
