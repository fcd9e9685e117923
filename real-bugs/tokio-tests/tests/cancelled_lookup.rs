//! One caller fills a cache while the others wait. If it is cancelled, they wait for ever.

use std::sync::Arc;

use tokio::{
    sync::{Mutex, Semaphore},
    time::timeout,
};

struct Cache {
    turn: Semaphore,
    origin: Mutex<u32>,
}

impl Cache {
    async fn get(&self) -> u32 {
        let turn = self.turn.acquire().await.unwrap();
        if tokio_tests::is_fixed() {
            return *self.origin.lock().await;
        }
        turn.forget();
        let value = *self.origin.lock().await;
        self.turn.add_permits(1);
        value
    }
}

async fn survives_a_caller_who_gives_up() {
    let cache = Arc::new(Cache { turn: Semaphore::new(1), origin: Mutex::new(7) });
    let [hasty, patient] =
        [Arc::clone(&cache), cache].map(|cache| tokio::spawn(async move { cache.get().await }));
    tokio::spawn(async move { hasty.abort() });
    assert_eq!(timeout(tokio_tests::PATIENCE, patient).await.unwrap().unwrap(), 7);
}

tokio_tests::tests_of!(survives_a_caller_who_gives_up);
