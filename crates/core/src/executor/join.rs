//! Keeps a task's result for its handle. The run holds it, which saves each spawn an allocation
//! and a lock.

use std::{any::Any, mem, task::Waker};

pub enum Ending {
    Returned(Box<dyn Any>),
    Panicked(Box<dyn Any + Send>),
    Cancelled,
}

/// What passes between a task and its handle. Whatever is taken out is dropped outside the run.
#[derive(Default)]
pub enum Join {
    /// There is no handle.
    #[default]
    Detached,
    Open,
    Awaited(Waker),
    Ended(Ending),
}

impl Join {
    pub fn open(&mut self) {
        *self = Self::Open;
    }

    /// Gives back the ending if it is not wanted, or else what it replaces.
    #[inline]
    pub fn end(&mut self, ending: Ending) -> Self {
        match self {
            Self::Detached | Self::Ended(_) => Self::Ended(ending),
            _ => mem::replace(self, Self::Ended(ending)),
        }
    }

    /// `None` while the task goes on.
    #[inline]
    pub fn take_ending(&mut self) -> Option<Ending> {
        match self {
            Self::Open | Self::Awaited(_) => None,
            _ => match self.detach() {
                Self::Ended(ending) => Some(ending),
                _ => Some(Ending::Cancelled),
            },
        }
    }

    /// Gives back what `waker` replaces.
    pub fn await_with(&mut self, waker: Waker) -> Self {
        mem::replace(self, Self::Awaited(waker))
    }

    pub fn detach(&mut self) -> Self {
        mem::take(self)
    }

    /// Wakes the handle that waited, or drops the ending that nobody wants.
    #[inline]
    pub fn dispose(self) {
        if let Self::Awaited(waker) = self {
            waker.wake();
        }
    }
}
