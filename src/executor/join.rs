//! Keeps a task's result for its handle. The run holds it, which saves each spawn an allocation
//! and a lock.

use std::{any::Any, task::Waker};

use super::{Run, TaskId};

pub(crate) enum Ending {
    Returned(Box<dyn Any>),
    Panicked(Box<dyn Any + Send>),
    Cancelled,
}

/// What passes between a task and its handle. Whatever is taken out is dropped outside the run.
#[derive(Default)]
pub(crate) enum Join {
    /// There is no handle.
    #[default]
    Detached,
    Open,
    Awaited(Waker),
    Ended(Ending),
}

impl Join {
    /// Wakes the handle that waited, or drops the ending that nobody wants.
    #[inline]
    pub fn dispose(self) {
        if let Self::Awaited(waker) = self {
            waker.wake();
        }
    }
}

impl Run {
    /// Gives back the ending if it is not wanted, or else what it replaces.
    #[inline]
    pub fn end_stepping_task(&mut self, ending: Ending) -> Join {
        match &mut self.task(self.stepping.task).join {
            Join::Detached | Join::Ended(_) => Join::Ended(ending),
            join => std::mem::replace(join, Join::Ended(ending)),
        }
    }

    #[inline]
    pub fn open_join(&mut self, task: TaskId) {
        self.task(task).join = Join::Open;
    }

    /// `None` while the task goes on.
    #[inline]
    pub fn take_ending(&mut self, task: TaskId) -> Option<Ending> {
        match &mut self.task(task).join {
            Join::Open | Join::Awaited(_) => None,
            join => match std::mem::take(join) {
                Join::Ended(ending) => Some(ending),
                _ => Some(Ending::Cancelled),
            },
        }
    }

    /// Gives back the waker that `waker` replaces.
    #[inline]
    pub fn await_ending(&mut self, task: TaskId, waker: Waker) -> Option<Waker> {
        match &mut self.task(task).join {
            Join::Awaited(old) => Some(std::mem::replace(old, waker)),
            open => {
                *open = Join::Awaited(waker);
                None
            }
        }
    }

    pub fn detach(&mut self, task: TaskId) -> Join {
        std::mem::take(&mut self.task(task).join)
    }

    #[inline]
    pub fn is_finished(&mut self, task: TaskId) -> bool {
        self.task(task).is_done
    }
}
