//! A queued `reserve_many` gave its permits back to a closed channel without waking the receiver.

use interleavings::Operations;
use tokio::sync::{Mutex, mpsc};

#[tokio::test]
async fn channel() {
    Operations::new(async || {
        let (sender, receiver) = mpsc::channel(2);
        (sender, Mutex::new(receiver))
    })
    .op("send", [()], async |(sender, _), ()| sender.send(()).await.is_ok())
    .op("reserve_many", [2], async |(sender, _), n| sender.reserve_many(n).await.is_ok())
    .op("close_and_drain", [()], async |(_, receiver), ()| {
        let mut receiver = receiver.lock().await;
        receiver.close();
        while receiver.recv().await.is_some() {}
    })
    .check()
    .await;
}
