//! `ReadyCache` missed the eviction of a pending service when its task was out of tokio's budget.

use std::{
    convert::Infallible,
    future::{Ready, poll_fn, ready},
    task::{Context, Poll},
};

use interleavings::{Harness, spawn};
use real_bugs::{Bug, Symptom};
use tower::{Service, ready_cache::ReadyCache};

/// A debug assertion in tower is the first to notice.
const MESSAGE: &str = "cancel_tx.is_some()";

struct Endpoint;

impl Service<()> for Endpoint {
    type Response = ();
    type Error = Infallible;
    type Future = Ready<Result<(), Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, (): ()) -> Self::Future {
        ready(Ok(()))
    }
}

fn main() {
    Bug::new(Harness::new().tokio(), Symptom::Panic(MESSAGE)).check(async || {
        let balancer = spawn(async {
            let mut cache = ReadyCache::default();
            cache.push("old", Endpoint);
            cache.push("new", Endpoint);
            cache.evict(&"old");
            poll_fn(|cx| cache.poll_pending(cx)).await.unwrap();
            assert!(cache.get_ready(&"old").is_none());
        });
        balancer.await.unwrap();
    });
}
