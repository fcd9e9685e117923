//! `forget_permits` reopened a closed semaphore. One caller meets that too, so it needs a model.

use interleavings::Operations;
use tokio::sync::Semaphore;

#[tokio::test]
async fn semaphore() {
    Operations::with_model(async || Semaphore::new(2), || false)
        .op("close", [()], async |semaphore, ()| semaphore.close(), |closed, ()| *closed = true)
        .op("forget_permits", [1], async |semaphore, n| _ = semaphore.forget_permits(n), |_, _| ())
        .op("is_closed", [()], async |semaphore, ()| semaphore.is_closed(), |closed, ()| *closed)
        .check()
        .await;
}
