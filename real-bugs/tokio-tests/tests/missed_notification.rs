//! A reader finds a value missing, and it is announced before the reader begins to listen.

use std::sync::{Arc, Mutex};

use tokio::{sync::Notify, time::timeout};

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
            let listening = tokio_tests::is_fixed().then(|| self.loaded.notified());
            if let Some(size) = *self.size.lock().unwrap() {
                return size;
            }
            listening.unwrap_or_else(|| self.loaded.notified()).await;
        }
    }
}

async fn waits_until_it_is_loaded() {
    let catalogue = Arc::new(Catalogue::default());
    let loader = Arc::clone(&catalogue);
    let reader = tokio::spawn(async move { catalogue.size().await });
    tokio::spawn(async move { loader.load() });
    assert_eq!(timeout(tokio_tests::PATIENCE, reader).await.unwrap().unwrap(), 3);
}

tokio_tests::tests_of!(waits_until_it_is_loaded);
