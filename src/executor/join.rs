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
    pub fn replace_join(&mut self, task: TaskId, join: Join) -> Join {
        std::mem::replace(&mut self.task(task).join, join)
    }

    #[inline]
    pub fn is_finished(&mut self, task: TaskId) -> bool {
        self.task(task).is_done
    }
}
