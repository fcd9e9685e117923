//! A message for a waiting receiver went to the front of the queue, ahead of earlier ones.

use interleavings::Operations;

#[tokio::test]
async fn channel() {
    Operations::new(async || flume::bounded(4))
        .op("send", 1..=3, async |(sender, _), message| sender.send_async(message).await)
        .op("recv", [()], async |(_, receiver), ()| receiver.recv_async().await)
        .check()
        .await;
}
