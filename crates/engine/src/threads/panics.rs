//! The panics that a run's threads have had.

use interleavings_core::model::{Fault, Place, excerpt};

use super::pools::ThreadId;

/// A panic can be caught, so the one that fails a test may not be the last.
const PANICS_KEPT: usize = 16;
const LONGEST_NOTE: usize = 300;

struct Seen {
    thread: ThreadId,
    fault: Fault,
}

#[derive(Default)]
pub struct Panics(Vec<Seen>);

impl Panics {
    pub fn add(&mut self, thread: ThreadId, fault: Fault) {
        if self.0.len() == PANICS_KEPT {
            self.0.remove(0);
        }
        self.0.push(Seen { thread, fault });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the thread last panicked.
    pub fn last_place_of(&self, thread: ThreadId) -> Option<&Place> {
        self.0.iter().rfind(|seen| seen.thread == thread)?.fault.key.places.first()
    }

    /// Takes out the thread's last panic.
    pub fn take_last_of(&mut self, thread: ThreadId) -> Option<Fault> {
        Some(self.0.remove(self.0.iter().rposition(|seen| seen.thread == thread)?).fault)
    }

    /// The panic that the test has failed with, if it has failed with one.
    pub fn take_cause(&mut self) -> Option<Fault> {
        let mut cause = self.take_last_of(ThreadId::BODY).or_else(|| Some(self.0.pop()?.fault))?;
        // The test's own thread often only passes on what it learns from a `join`.
        if let Some(Seen { fault, .. }) = self.0.iter().find(|seen| seen.thread != ThreadId::BODY) {
            let message = excerpt(&fault.message, LONGEST_NOTE);
            cause.notes.push(format!("another thread had a {}: {message}", fault.title()));
        }
        Some(cause)
    }
}
