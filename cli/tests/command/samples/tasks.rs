//! A race between two of tokio's tasks.

use std::sync::Arc;

use tokio::sync::Mutex;

async fn deposit_twice() {
    let balance = Arc::new(Mutex::new(0));
    let [first, second] = [10, 5].map(|amount| {
        let balance = Arc::clone(&balance);
        tokio::spawn(async move {
            let seen = *balance.lock().await;
            *balance.lock().await = seen + amount;
        })
    });
    tokio::select! { result = async { tokio::try_join!(first, second) } => result.unwrap() };
    assert_eq!(*balance.lock().await, 15);
}

/// Unless a task is stopped midway, only a forced yield finds this one.
#[tokio::test]
async fn on_one_thread() {
    deposit_twice().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_two_workers() {
    deposit_twice().await;
}
