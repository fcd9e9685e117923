//! Which of a process's tests may run side by side.
//!
//! Tests often take turns at a port or a file through a lock in a static. Runs have processes of
//! their own, where such a lock keeps nobody out. So a test that runs the ordinary way waits until
//! none is being explored, and a failure is checked with no other test running.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::sync::lock;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activity {
    Exploring,
    Ordinary,
    Alone,
}

struct Room {
    activity: Activity,
    tests: u64,
    /// How many have ever come in.
    entries: u64,
}

/// Held while waiting, so that later tests do not keep the room busy for ever.
static DOOR: Mutex<()> = Mutex::new(());
static ROOM: Mutex<Room> = Mutex::new(Room { activity: Activity::Alone, tests: 0, entries: 0 });
static EMPTIED: Condvar = Condvar::new();

pub(super) struct Turn {
    found_others: bool,
    entry: u64,
}

impl Turn {
    pub fn wait_for(activity: Activity) -> Self {
        let _door = lock(&DOOR);
        let is_busy = |room: &mut Room| {
            room.tests > 0 && (room.activity != activity || activity == Activity::Alone)
        };
        let mut room =
            EMPTIED.wait_while(lock(&ROOM), is_busy).unwrap_or_else(PoisonError::into_inner);
        *room = Room { activity, tests: room.tests + 1, entries: room.entries + 1 };
        Self { found_others: room.tests > 1, entry: room.entries }
    }

    /// Whether another test has run during this turn.
    pub fn was_shared(&self) -> bool {
        self.found_others || lock(&ROOM).entries != self.entry
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&ROOM).tests -= 1;
        EMPTIED.notify_all();
    }
}
