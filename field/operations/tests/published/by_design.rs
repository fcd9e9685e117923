//! These tests are red. Each type is not linearizable, but its documentation does not say it is.

use crossbeam_queue::ArrayQueue;
use governor::{RateLimiter, clock::FakeRelativeClock};
use interleavings::Operations;

use crate::{
    caches::{KEYS, PAIRS, slowly},
    limiters::{SECOND, quota},
    queues::ITEMS,
};

/// `insert` and `get` read the clock first, and stamp the entry later. So one that began before
/// `invalidate_all` can make a newer value count as invalidated.
#[tokio::test]
async fn moka_invalidate_all() {
    Operations::new(async || moka::sync::Cache::<u8, u8>::new(100))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("invalidate_all", [()], async |cache, ()| cache.invalidate_all())
        .check()
        .await;
}

/// As its documentation says, `remove` cancels a load that is under way, and returns `None`.
#[tokio::test]
async fn quick_cache_remove_during_load() {
    Operations::new(async || quick_cache::sync::Cache::<u8, u8>::new(100))
        .op("get_or_insert_async", PAIRS, async |cache, (k, v)| {
            cache.get_or_insert_async(&k, slowly(Ok::<_, ()>(v))).await
        })
        .cancel_safe()
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v))
        .op("remove", KEYS, async |cache, k| cache.remove(&k))
        .check()
        .await;
}

/// As its documentation says, `get_or_set_with` is a `get` and then a `set`.
#[tokio::test]
async fn cached_get_or_set_with() {
    Operations::new(async || cached::ShardedLruCache::<u8, u8>::new(100))
        .op("set", PAIRS, async |cache, (k, v)| cache.set(k, v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("remove", KEYS, async |cache, k| cache.remove(&k))
        .op("get_or_set_with", PAIRS, async |cache, (k, v)| cache.get_or_set_with(k, || v))
        .check()
        .await;
}

/// `force_push` moves the head and then the tail, so `len` can be one short in between.
#[tokio::test]
async fn crossbeam_array_queue_len() {
    Operations::new(async || ArrayQueue::new(2))
        .op("push", ITEMS, async |queue, item| queue.push(item))
        .op("force_push", ITEMS, async |queue, item| queue.force_push(item))
        .op("pop", [()], async |queue, ()| queue.pop())
        .op("len", [()], async |queue, ()| queue.len())
        .check()
        .await;
}

/// A queue of one is locked while a `pop` reads its slot, and then looks both empty and full.
#[tokio::test]
async fn concurrent_queue_of_one() {
    Operations::new(async || concurrent_queue::ConcurrentQueue::bounded(1))
        .op("push", ITEMS, async |queue, item| queue.push(item))
        .op("force_push", ITEMS, async |queue, item| queue.force_push(item))
        .op("pop", [()], async |queue, ()| queue.pop())
        .op("close", [()], async |queue, ()| queue.close())
        .check()
        .await;
}

/// As its documentation says, a `recv` that is dropped can lose the message that was handed to it.
#[tokio::test]
async fn kanal_dropped_recv() {
    Operations::new(async || kanal::bounded_async(2))
        .op("send", ITEMS, async |(tx, _), item| tx.send(item).await)
        .op("recv", [()], async |(_, rx), ()| rx.recv().await)
        .cancel_safe()
        .check()
        .await;
}

/// Items and free slots have a semaphore each. While a call is between the two, the queue can look
/// both empty and full.
#[tokio::test]
async fn deadqueue_try() {
    Operations::new(async || deadqueue::limited::Queue::new(2))
        .op("try_push", ITEMS, async |queue, item| queue.try_push(item))
        .op("try_pop", [()], async |queue, ()| queue.try_pop())
        .check()
        .await;
}

/// `pop` gives up on a slot that is still being written, and `push` skips one that is still being
/// read. So the queue can look empty or full when it is not.
#[tokio::test]
async fn thingbuf_pop() {
    Operations::new(async || thingbuf::ThingBuf::new(2))
        .op("push", ITEMS, async |queue, item| queue.push(item).is_ok())
        .op("pop", [()], async |queue, ()| queue.pop())
        .check()
        .await;
}

/// `send` skips a slot that is still being read, so the channel holds one message fewer for a lap.
#[tokio::test]
async fn thingbuf_skipped_slot() {
    Operations::new(async || {
        let (tx, rx) = thingbuf::mpsc::channel(2);
        // The channel allows only one receiver at a time.
        (tx, tokio::sync::Mutex::new(rx))
    })
    .op("send", ITEMS, async |(tx, _), item| tx.send(item).await.is_ok())
    .op("recv", [()], async |(_, rx), ()| rx.lock().await.recv().await)
    .check()
    .await;
}

/// `check` reads the clock first, and may be refused because of a call that has read a later time.
#[tokio::test]
async fn governor_advance() {
    Operations::new(async || RateLimiter::direct_with_clock(quota(), FakeRelativeClock::default()))
        .op("check", [()], async |limiter, ()| limiter.check().is_ok())
        .op("advance", [SECOND], async |limiter, time| limiter.clock().advance(time))
        .check()
        .await;
}

/// A call on the slow path takes the whole balance out while it works, so `balance` can read 0.
#[tokio::test]
async fn leaky_bucket_balance() {
    Operations::new(async || {
        // No refill is due during a run, so the results do not depend on the time.
        let century = SECOND * 3600 * 24 * 365 * 100;
        leaky_bucket::RateLimiter::builder().max(4).initial(4).interval(century).build()
    })
    .op("try_acquire", 1..=2, async |limiter, permits| limiter.try_acquire(permits))
    .op("acquire_one", [()], async |limiter, ()| limiter.acquire_one().await)
    .cancel_safe()
    .op("balance", [()], async |limiter, ()| limiter.balance())
    .check()
    .await;
}
