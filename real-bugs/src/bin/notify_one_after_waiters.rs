//! A future that `notify_waiters` had already completed also took the permit of a `notify_one`.

use std::rc::Rc;

use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom};
use tokio::sync::{Notify, oneshot};

fn main() {
    Bug::new(Harness::new(), Symptom::Deadlock).check(async || {
        let notify = Rc::new(Notify::new());
        let (subscribed, has_subscribed) = oneshot::channel();
        let early = spawn({
            let notify = notify.clone();
            async move {
                let notified = notify.notified();
                subscribed.send(()).unwrap();
                yield_now().await;
                notified.await;
            }
        });

        has_subscribed.await.unwrap();
        notify.notify_waiters();
        notify.notify_one();

        let late = spawn(async move { notify.notified().await });
        futures::try_join!(early, late).unwrap();
    });
}
