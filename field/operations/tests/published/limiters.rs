use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use governor::{Quota, RateLimiter, clock::FakeRelativeClock};
use interleavings::Operations;

use crate::held::Held;

pub const SECOND: Duration = Duration::from_secs(1);

pub fn quota() -> Quota {
    Quota::with_period(SECOND).unwrap().allow_burst(NonZeroU32::new(2).unwrap())
}

/// A clock for ratelimit, which moves only when it is told to.
#[derive(Clone, Default)]
pub struct Seconds(pub Arc<AtomicU64>);

impl ratelimit::Clock for Seconds {
    fn elapsed(&self) -> Duration {
        Duration::from_secs(self.0.load(SeqCst))
    }
}

pub async fn bucket() -> (ratelimit::Ratelimiter<Seconds>, Seconds) {
    let clock = Seconds::default();
    let builder = ratelimit::Builder::with_clock(1, clock.clone());
    (builder.max_tokens(3).initial_available(3).build().unwrap(), clock)
}

#[tokio::test]
async fn governor() {
    Operations::new(async || RateLimiter::direct_with_clock(quota(), FakeRelativeClock::default()))
        .op("check", [()], async |limiter, ()| limiter.check().is_ok())
        .check()
        .await;
}

#[tokio::test]
async fn governor_keyed() {
    Operations::new(async || {
        RateLimiter::dashmap_with_clock(quota(), FakeRelativeClock::default())
    })
    .op("check_key", 0..2, async |limiter, key| limiter.check_key(&key).is_ok())
    .op("retain_recent", [()], async |limiter, ()| limiter.retain_recent())
    .check()
    .await;
}

#[tokio::test]
async fn leaky_bucket() {
    Operations::new(async || {
        // No refill is due during a run, so the results do not depend on the time.
        let century = SECOND * 3600 * 24 * 365 * 100;
        leaky_bucket::RateLimiter::builder().max(4).initial(4).interval(century).build()
    })
    .op("try_acquire", 1..=2, async |limiter, permits| limiter.try_acquire(permits))
    .op("acquire_one", [()], async |limiter, ()| limiter.acquire_one().await)
    .cancel_safe()
    .check()
    .await;
}

#[tokio::test]
async fn async_lock_semaphore() {
    Operations::new(async || Held::new(Arc::new(async_lock::Semaphore::new(2))))
        .op("acquire", [()], async |s, ()| s.keep(Some(s.lender.acquire_arc().await)))
        .cancel_safe()
        .op("try_acquire", [()], async |s, ()| s.keep(s.lender.try_acquire_arc()))
        .op("release", [()], async |s, ()| s.release().await)
        .op("add_permits", 1..=2, async |s, permits| s.lender.add_permits(permits))
        .check()
        .await;
}

#[tokio::test]
async fn ratelimit() {
    Operations::new(bucket)
        .op("try_wait_n", 1..=2, async |(limiter, _), n| limiter.try_wait_n(n).is_ok())
        .op("available", [()], async |(limiter, _), ()| limiter.available())
        .check()
        .await;
}
