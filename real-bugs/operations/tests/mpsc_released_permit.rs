//! Releasing the last permit of a closed `mpsc` channel did not wake the receiver.

use interleavings::Operations;
use tokio::sync::{Mutex, mpsc};

#[tokio::test]
async fn channel() {
    Operations::new(async || {
        let (sender, receiver) = mpsc::channel::<()>(1);
        (sender, Mutex::new(receiver))
    })
    .op("reserve_and_release", [()], async |(sender, _), ()| {
        // A reservation that waits would meet `mpsc_queued_reserve`, which was fixed later.
        if let Ok(permit) = sender.clone().try_reserve_owned() {
            permit.release();
        }
    })
    .op("close_and_recv", [()], async |(_, receiver), ()| {
        let mut receiver = receiver.lock().await;
        receiver.close();
        receiver.recv().await
    })
    .check()
    .await;
}
