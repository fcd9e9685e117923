//! Where a thread waits for the turn.

use std::{
    any::Any,
    mem,
    sync::{Condvar, Mutex, PoisonError},
};

use interleavings_core::sync::lock;

/// The turn on its way to a thread. It is opaque here, since it holds every thread's seat.
pub type Parcel = Box<dyn Any + Send>;

#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Turn(Parcel),
    Released,
}

#[derive(Default)]
pub struct Seat {
    slot: Mutex<Slot>,
    filled: Condvar,
}

impl Seat {
    pub fn give(&self, turn: Parcel) {
        self.fill(Slot::Turn(turn));
    }

    /// Tells the thread that its run is over, so that it goes on like any other thread.
    pub fn release(&self) {
        self.fill(Slot::Released);
    }

    /// `None` if the thread is released.
    pub fn wait(&self) -> Option<Parcel> {
        let slot = self.filled.wait_while(lock(&self.slot), |slot| matches!(slot, Slot::Empty));
        match mem::take(&mut *slot.unwrap_or_else(PoisonError::into_inner)) {
            Slot::Turn(turn) => Some(turn),
            Slot::Empty | Slot::Released => None,
        }
    }

    fn fill(&self, slot: Slot) {
        *lock(&self.slot) = slot;
        self.filled.notify_one();
    }
}
