//! These tests are red. Each type hangs, panics, or does what its documentation rules out.

use std::{
    sync::{Mutex, atomic::Ordering::SeqCst},
    task::Poll,
};

use concurrent_queue::ConcurrentQueue;
use deadpool::unmanaged;
use interleavings::Operations;

use crate::{
    limiters::bucket,
    pools::{CENTURY, SERVER, managed_pool},
    queues::ITEMS,
};

/// `invalidate_all` reads the clock and then stores that time. A slow call can so undo a later one,
/// and bring back the entries that were inserted between the two.
#[tokio::test]
async fn moka_two_invalidations() {
    // `get` never overlaps an `insert`, so it should never find the entry.
    Operations::new(async || (moka::sync::Cache::<u8, u8>::new(100), Mutex::new(())))
        .op("insert_and_invalidate_all", [1], async |(cache, turn), v| {
            let _turn = turn.lock().unwrap();
            cache.insert(0, v);
            cache.invalidate_all();
        })
        .op("get", [()], async |(cache, turn), ()| turn.lock().map(|_turn| cache.get(&0)).unwrap())
        .op("invalidate_all", [()], async |(cache, _), ()| cache.invalidate_all())
        .callers(2)
        .calls(1)
        .check()
        .await;
}

/// `close` empties the pool after a `get` has taken its permit, and that `get` panics.
#[tokio::test]
async fn deadpool_unmanaged_close() {
    Operations::new(async || unmanaged::Pool::from([7, 7]))
        .op("get", [()], async |pool, ()| pool.get().await.is_ok())
        .op("close", [()], async |pool, ()| pool.close())
        .check()
        .await;
}

/// `resize` takes away permits only while the pool has too many objects, so a pool that is not full
/// keeps its old limit. One caller meets that too, so a model is the judge.
#[tokio::test]
async fn deadpool_shrink() {
    Operations::with_model(managed_pool, || (0, 2))
        .op(
            "get",
            [()],
            async |pool, ()| pool.keep(pool.lender.get().await.ok()),
            |(lent, max), ()| {
                if lent >= max {
                    return Poll::Pending;
                }
                *lent += 1;
                Poll::Ready(true)
            },
        )
        .op(
            "resize",
            [1],
            async |pool, size| pool.lender.resize(size),
            |(_, max), size| *max = size,
        )
        .check()
        .await;
}

/// `force_push` on a full queue stores a new tail, which wipes out the mark of a `close`.
#[tokio::test]
async fn concurrent_queue_reopens() {
    Operations::new(async || ConcurrentQueue::bounded(2))
        .op("force_push", ITEMS, async |queue, item| queue.force_push(item))
        .op("close", [()], async |queue, ()| queue.close())
        .check()
        .await;
}

/// The channel is built on that queue, so `force_send` reopens it.
#[tokio::test]
async fn async_channel_reopens() {
    Operations::new(async || async_channel::bounded(2))
        .op("force_send", ITEMS, async |(tx, _), item| tx.force_send(item))
        .op("close", [()], async |(tx, _), ()| tx.close())
        .check()
        .await;
}

/// `wait_full` misses a `push` that comes between its check and its subscription.
#[tokio::test]
async fn deadqueue_wait_full() {
    Operations::new(async || deadqueue::limited::Queue::new(2))
        .op("push", ITEMS, async |queue, item| queue.push(item).await)
        .op("wait_full", [()], async |queue, ()| queue.wait_full().await)
        .check()
        .await;
}

/// One call claims a refill and adds it later. Tokens that are taken in between make room for it,
/// so a burst can be larger than `max_tokens`.
#[tokio::test]
async fn ratelimit_refill() {
    Operations::new(bucket)
        .op("try_wait_n", 1..=2, async |(limiter, _), n| limiter.try_wait_n(n).is_ok())
        .op("advance", [2], async |(_, clock), time| _ = clock.0.fetch_add(time, SeqCst))
        .check()
        .await;
}

/// `get` finds no connection, and only then listens. Two connections that come in between leave one
/// wake-up for two callers.
#[tokio::test]
async fn bb8_lost_wake_up() {
    Operations::new(async || {
        bb8::Pool::builder().max_size(6).connection_timeout(CENTURY).build_unchecked(SERVER)
    })
    .op("get_and_keep", [()], async |pool, ()| pool.get().await.map(std::mem::forget).is_ok())
    .calls(1)
    .check()
    .await;
}

/// A waiting `send` that is dropped can empty the list of waiters after `recv` has seen that it has
/// one, and `recv` then fails a debug assertion.
#[tokio::test]
async fn thingbuf_dropped_send() {
    Operations::new(async || {
        let (tx, rx) = thingbuf::mpsc::channel(1);
        (tx, tokio::sync::Mutex::new(rx))
    })
    .op("send", [1], async |(tx, _), item| tx.send(item).await.is_ok())
    .cancel_safe()
    .op("recv", [()], async |(_, rx), ()| rx.lock().await.recv().await)
    .check()
    .await;
}

/// A waiter that has been woken, and has found no permit, uses up its wake-up. If two permits come
/// just before that, they wake nobody else, and another waiter sleeps beside a free permit.
#[tokio::test]
async fn async_lock_lost_wake_up() {
    Operations::new(async || async_lock::Semaphore::new(0))
        .op("acquire", [()], async |semaphore, ()| semaphore.acquire().await.forget())
        .op("add_permits", [1], async |semaphore, permits| semaphore.add_permits(permits))
        .check()
        .await;
}
