//! Carries work to a run from a thread that is not in it.

use std::{
    mem,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use interleavings_core::sync::lock;

type Letter = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Mailbox {
    letters: Mutex<Vec<Letter>>,
    has_letters: AtomicBool,
    is_closed: AtomicBool,
}

impl Mailbox {
    /// Has the holder of the turn do `work` before the next step, unless the run is over.
    pub fn post(&self, work: impl FnOnce() + Send + 'static) {
        let mut letters = lock(&self.letters);
        if !self.is_closed.load(Relaxed) {
            letters.push(Box::new(work));
            self.has_letters.store(true, Relaxed);
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    pub(super) fn take(&self) -> Vec<Letter> {
        let has_any = self.has_letters.load(Relaxed) && self.has_letters.swap(false, Relaxed);
        if has_any { mem::take(&mut lock(&self.letters)) } else { Vec::new() }
    }

    /// Gives what was never delivered.
    pub(super) fn close(&self) -> Vec<Letter> {
        let mut letters = lock(&self.letters);
        self.is_closed.store(true, Relaxed);
        mem::take(&mut letters)
    }
}
