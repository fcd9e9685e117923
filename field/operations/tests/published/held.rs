//! Keeps guards between calls, since a guard cannot be a result.

use std::sync::Mutex;

use tokio::sync::Semaphore;

/// A pool or a limiter, with the guards that it has lent.
pub struct Held<L, G> {
    pub lender: L,
    guards: Mutex<Vec<G>>,
    count: Semaphore,
}

impl<L, G> Held<L, G> {
    pub fn new(lender: L) -> Self {
        Self { lender, guards: Mutex::default(), count: Semaphore::new(0) }
    }

    /// Keeps the guard, if there is one, and says whether there was.
    pub fn keep(&self, guard: Option<G>) -> bool {
        let Some(guard) = guard else { return false };
        self.guards.lock().unwrap().push(guard);
        self.count.add_permits(1);
        true
    }

    /// Waits for a guard and drops it. To answer "none" would not be atomic, since a guard may be
    /// lent and not yet kept.
    pub async fn release(&self) {
        self.count.acquire().await.unwrap().forget();
        let guard = self.guards.lock().unwrap().pop();
        drop(guard);
    }
}
