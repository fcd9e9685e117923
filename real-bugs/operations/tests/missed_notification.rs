//! A reader finds a value missing, and it is announced before the reader begins to listen.

use std::sync::Mutex;

use interleavings::Operations;
use tokio::sync::Notify;

#[derive(Default)]
struct Catalogue {
    size: Mutex<Option<u32>>,
    loaded: Notify,
}

impl Catalogue {
    fn load(&self) {
        *self.size.lock().unwrap() = Some(3);
        self.loaded.notify_waiters();
    }

    async fn size(&self) -> u32 {
        loop {
            let listening = std::env::var_os("FIXED").map(|_| self.loaded.notified());
            if let Some(size) = *self.size.lock().unwrap() {
                return size;
            }
            listening.unwrap_or_else(|| self.loaded.notified()).await;
        }
    }
}

#[tokio::test]
async fn catalogue() {
    Operations::new(async || Catalogue::default())
        .op("load", [()], async |catalogue, ()| catalogue.load())
        .op("size", [()], async |catalogue, ()| catalogue.size().await)
        .check()
        .await;
}
