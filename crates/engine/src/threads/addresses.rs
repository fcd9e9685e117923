//! The threads of all runs that wait at an address, as every lock and condition variable has them do.
//!
//! The line is not a run's own, since a thread outside the run may be the one to wake them.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    task::Waker,
};

use interleavings_core::{
    executor::{Here, TaskId, with_run},
    sync::lock,
};

use super::mode::Mode;

struct Waiter {
    address: usize,
    ticket: u64,
    task: TaskId,
    waker: Waker,
}

static WAITERS: Mutex<Vec<Waiter>> = Mutex::new(Vec::new());
/// Spares the lock while no run has a waiter, as in an ordinary run.
static TICKETS_OUT: AtomicUsize = AtomicUsize::new(0);

/// A place in the line. Dropping it leaves the line.
pub struct Ticket(u64);

impl Ticket {
    pub fn take(address: usize, task: TaskId, waker: Waker) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let ticket = NEXT.fetch_add(1, SeqCst);
        TICKETS_OUT.fetch_add(1, SeqCst);
        lock(&WAITERS).push(Waiter { address, ticket, task, waker });
        Self(ticket)
    }

    pub fn was_called(&self) -> bool {
        lock(&WAITERS).iter().all(|waiter| waiter.ticket != self.0)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&WAITERS).retain(|waiter| waiter.ticket != self.0);
        TICKETS_OUT.fetch_sub(1, SeqCst);
    }
}

/// Wakes the first `most` threads that wait at `address`, and tells how many there were.
pub fn wake(address: usize, most: usize) -> usize {
    if Mode::current() == Mode::Engine || TICKETS_OUT.load(SeqCst) == 0 {
        return 0;
    }
    Mode::Engine.during(|| {
        let is_here = |waiter: &mut Waiter| waiter.address == address;
        let woken = Vec::from_iter(lock(&WAITERS).extract_if(.., is_here).take(most));
        with_run(|run| woken.iter().for_each(|waiter| run.note_calls(Here::Ask(waiter.task))));
        woken.into_iter().map(|waiter| waiter.waker.wake()).count()
    })
}
