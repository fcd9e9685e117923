//! What blocked threads wait for, where nothing would wake them and the run has to look.

use std::task::Waker;

use super::{pools::ThreadId, roster::Roster};

pub enum Condition {
    /// It holds when the run's threads and pools are in some state, which is cheap to look at.
    OfRoster(Box<dyn Fn(&Roster) -> bool + Send>),
    /// It takes a system call to look at, as the readiness of a file does.
    OfSystem(Box<dyn FnMut() -> bool + Send>),
}

struct Waiter {
    thread: ThreadId,
    condition: Condition,
    waker: Waker,
}

#[derive(Default)]
pub struct Conditions(Vec<Waiter>);

impl Conditions {
    pub fn add(&mut self, thread: ThreadId, condition: Condition, waker: Waker) {
        self.0.push(Waiter { thread, condition, waker });
    }

    /// Tells whether the thread was still waiting.
    pub fn remove(&mut self, thread: ThreadId) -> bool {
        self.0.extract_if(.., |waiter| waiter.thread == thread).count() > 0
    }

    pub fn has_any_of_system(&self) -> bool {
        self.0.iter().any(|waiter| matches!(waiter.condition, Condition::OfSystem(_)))
    }

    /// Takes out the wakers of those whose conditions hold.
    pub fn take_met(&mut self, roster: &Roster, asks_system: bool) -> Vec<Waker> {
        let met = self.0.extract_if(.., |waiter| match &mut waiter.condition {
            Condition::OfRoster(holds) => holds(roster),
            Condition::OfSystem(holds) => asks_system && holds(),
        });
        met.map(|waiter| waiter.waker).collect()
    }
}
