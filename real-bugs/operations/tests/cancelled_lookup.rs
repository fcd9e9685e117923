//! One caller fills a cache while the others wait. If it is cancelled, they wait for ever.

use interleavings::Operations;
use tokio::{sync::Semaphore, task::yield_now};

struct Cache {
    turn: Semaphore,
}

impl Cache {
    async fn get(&self) -> u32 {
        let turn = self.turn.acquire().await.unwrap();
        if std::env::var_os("FIXED").is_some() {
            return ask_origin().await;
        }
        turn.forget();
        let value = ask_origin().await;
        self.turn.add_permits(1);
        value
    }
}

async fn ask_origin() -> u32 {
    yield_now().await;
    7
}

#[tokio::test]
async fn cache() {
    Operations::new(async || Cache { turn: Semaphore::new(1) })
        .op("get", [()], async |cache, ()| cache.get().await)
        .cancel_safe()
        .check()
        .await;
}
