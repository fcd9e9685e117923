//! Keeps a task's result for its handle. The run holds it, which saves each spawn an allocation
//! and a lock.

use std::{any::Any, mem, task::Waker};

/// How a task has ended.
pub enum Ending {
    /// The task returned this value.
    Returned(Box<dyn Any>),
    /// The task panicked with this payload.
    Panicked(Box<dyn Any + Send>),
    /// The task was dropped before it finished.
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
    #[inline]
    pub fn open(&mut self) {
        *self = Self::Open;
    }

    /// Keeps `ending` for the handle. Gives back the ending if it is not wanted, or else the state
    /// that it replaces.
    #[inline]
    pub fn end(&mut self, ending: Ending) -> Self {
        match self {
            Self::Detached | Self::Ended(_) => Self::Ended(ending),
            _ => mem::replace(self, Self::Ended(ending)),
        }
    }

    /// Takes the task's ending, or gives `None` while the task goes on.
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

    /// Has the task's end wake `waker`, and gives back the state that this replaces.
    #[inline]
    pub fn await_with(&mut self, waker: Waker) -> Self {
        mem::replace(self, Self::Awaited(waker))
    }

    #[inline]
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
