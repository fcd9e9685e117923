use concurrent_queue::ConcurrentQueue;
use crossbeam_queue::{ArrayQueue, SegQueue};
use interleavings::Operations;

pub const ITEMS: [u8; 3] = [1, 2, 3];

#[tokio::test]
async fn crossbeam_array_queue() {
    Operations::new(async || ArrayQueue::new(2))
        .op("push", ITEMS, async |queue, item| queue.push(item))
        .op("force_push", ITEMS, async |queue, item| queue.force_push(item))
        .op("pop", [()], async |queue, ()| queue.pop())
        .check()
        .await;
}

#[tokio::test]
async fn crossbeam_seg_queue() {
    Operations::new(async || SegQueue::new())
        .op("push", ITEMS, async |queue, item| queue.push(item))
        .op("pop", [()], async |queue, ()| queue.pop())
        .op("len", [()], async |queue, ()| queue.len())
        .check()
        .await;
}

#[tokio::test]
async fn crossbeam_channel() {
    Operations::new(async || crossbeam_channel::bounded(2))
        .op("send", ITEMS, async |(tx, _), item| tx.send(item))
        .op("try_send", ITEMS, async |(tx, _), item| tx.try_send(item))
        .op("recv", [()], async |(_, rx), ()| rx.recv())
        .op("try_recv", [()], async |(_, rx), ()| rx.try_recv())
        .check()
        .await;
}

#[tokio::test]
async fn concurrent_queue() {
    Operations::new(async || ConcurrentQueue::bounded(2))
        .op("push", ITEMS, async |queue, item| queue.push(item))
        .op("pop", [()], async |queue, ()| queue.pop())
        .op("len", [()], async |queue, ()| queue.len())
        .op("close", [()], async |queue, ()| queue.close())
        .check()
        .await;
}

#[tokio::test]
async fn flume() {
    Operations::new(async || flume::bounded(2))
        .op("send_async", ITEMS, async |(tx, _), item| tx.send_async(item).await)
        .cancellable()
        .op("try_send", ITEMS, async |(tx, _), item| tx.try_send(item))
        .op("recv_async", [()], async |(_, rx), ()| rx.recv_async().await)
        .cancel_safe()
        .op("try_recv", [()], async |(_, rx), ()| rx.try_recv())
        .check()
        .await;
}

#[tokio::test]
async fn async_channel() {
    Operations::new(async || async_channel::bounded(2))
        .op("send", ITEMS, async |(tx, _), item| tx.send(item).await)
        .cancel_safe()
        .op("recv", [()], async |(_, rx), ()| rx.recv().await)
        .cancel_safe()
        .op("try_recv", [()], async |(_, rx), ()| rx.try_recv())
        .op("close", [()], async |(tx, _), ()| tx.close())
        .check()
        .await;
}

#[tokio::test]
async fn kanal() {
    Operations::new(async || kanal::bounded_async(2))
        .op("send", ITEMS, async |(tx, _), item| tx.send(item).await)
        .cancellable()
        .op("try_send", ITEMS, async |(tx, _), item| tx.try_send(item))
        .op("recv", [()], async |(_, rx), ()| rx.recv().await)
        .op("try_recv", [()], async |(_, rx), ()| rx.try_recv())
        .check()
        .await;
}

#[tokio::test]
async fn deadqueue() {
    Operations::new(async || deadqueue::limited::Queue::new(2))
        .op("push", ITEMS, async |queue, item| queue.push(item).await)
        .cancel_safe()
        .op("pop", [()], async |queue, ()| queue.pop().await)
        .cancel_safe()
        .check()
        .await;
}

#[tokio::test]
async fn concurrent_queue_force_push() {
    Operations::new(async || ConcurrentQueue::bounded(2))
        .op("push", ITEMS, async |queue, item| queue.push(item))
        .op("force_push", ITEMS, async |queue, item| queue.force_push(item))
        .op("pop", [()], async |queue, ()| queue.pop())
        .check()
        .await;
}

#[tokio::test]
async fn thingbuf_one_slot() {
    Operations::new(async || {
        let (tx, rx) = thingbuf::mpsc::channel(1);
        (tx, tokio::sync::Mutex::new(rx))
    })
    .op("send", [1], async |(tx, _), item| tx.send(item).await.is_ok())
    .op("recv", [()], async |(_, rx), ()| rx.lock().await.recv().await)
    .check()
    .await;
}
