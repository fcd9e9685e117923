//! The polls and threads of all runs that wait on a futex, as every blocking lock does in the end.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU32, AtomicU64, Ordering::SeqCst},
    },
    task::Waker,
    time::Duration,
};

use crate::sync::lock;

/// What a poll or a thread blocks for. With neither part, it only lets others go first.
#[derive(Clone, Copy, Default)]
pub(super) struct Blockage {
    pub futex: Option<Futex>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Woken,
    TimedOut,
}

#[derive(Clone, Copy)]
pub(super) struct Futex {
    /// It is only read while its waiter is blocked, and so is alive.
    pub word: &'static AtomicU32,
    pub expected: u32,
}

struct Waiter {
    address: usize,
    ticket: u64,
    waker: Waker,
}

/// No waker is called under this lock, since a waker may wake a futex of its own.
static WAITERS: Mutex<Vec<Waiter>> = Mutex::new(Vec::new());

/// A place in the line for a futex. Dropping it leaves the line.
pub(super) struct Ticket(u64);

impl Futex {
    pub fn has_changed(self) -> bool {
        self.word.load(SeqCst) != self.expected
    }

    /// `waker` is woken at once if the word has changed.
    pub fn wait(self, waker: Waker) -> Ticket {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let (ticket, mut waiters) = (TICKETS.fetch_add(1, SeqCst), lock(&WAITERS));
        if self.has_changed() {
            drop(waiters);
            waker.wake();
        } else {
            waiters.push(Waiter { address: self.word.as_ptr().addr(), ticket, waker });
        }
        Ticket(ticket)
    }
}

impl Ticket {
    pub fn outcome(self) -> Outcome {
        let is_in_line = lock(&WAITERS).iter().any(|waiter| waiter.ticket == self.0);
        if is_in_line { Outcome::TimedOut } else { Outcome::Woken }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&WAITERS).retain(|waiter| waiter.ticket != self.0);
    }
}

/// Wakes the first `most` that wait at `address`, and tells how many there were.
pub(super) fn wake(address: usize, most: usize) -> usize {
    let is_here = |waiter: &mut Waiter| waiter.address == address;
    let woken = Vec::from_iter(lock(&WAITERS).extract_if(.., is_here).take(most));
    woken.into_iter().map(|waiter| waiter.waker.wake()).count()
}
