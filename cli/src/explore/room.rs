//! Which of a binary's tests may run side by side.
//!
//! Tests often share a port or a file by means of a lock in a static, as `#[serial]` does. Here each
//! test has processes of its own, where such a lock keeps nobody out. So a failure that came beside
//! other tests is checked with none running.

use std::sync::{
    Mutex, PoisonError, RwLock,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use interleavings_core::sync::lock;

/// Where the tests of one binary run.
#[derive(Default)]
pub struct Room {
    /// A test holds this while it waits, so that later ones do not keep the room busy for ever.
    door: Mutex<()>,
    floor: RwLock<()>,
    arrivals: AtomicU64,
    departures: AtomicU64,
}

/// What came of work that other tests were free to run beside.
pub struct Visit<T> {
    /// What the work gave.
    pub value: T,
    /// Whether another test did run meanwhile.
    pub was_shared: bool,
}

impl Room {
    /// Does `work`, while other tests may do theirs.
    pub fn among_others<T>(&self, work: impl FnOnce() -> T) -> Visit<T> {
        let door = lock(&self.door);
        let _floor = self.floor.read().unwrap_or_else(PoisonError::into_inner);
        let gone_before = self.departures.load(SeqCst);
        self.arrivals.fetch_add(1, SeqCst);
        drop(door);
        let value = work();
        let was_shared = self.arrivals.load(SeqCst) - gone_before > 1;
        self.departures.fetch_add(1, SeqCst);
        Visit { value, was_shared }
    }

    /// Does `work` once no other test is running, and keeps the others waiting.
    pub fn alone<T>(&self, work: impl FnOnce() -> T) -> T {
        let _door = lock(&self.door);
        let _floor = self.floor.write().unwrap_or_else(PoisonError::into_inner);
        work()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_visit_is_shared_only_if_another_overlaps_it() {
        let room = Room::default();
        let outer = room.among_others(|| room.among_others(|| ()));
        assert!(outer.was_shared && outer.value.was_shared);
        assert!(!room.among_others(|| ()).was_shared);
    }
}
