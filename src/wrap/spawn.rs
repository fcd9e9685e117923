//! Spawning tasks, and joining them.

use std::{
    any::Any,
    fmt,
    panic::Location,
    pin::Pin,
    sync::Mutex,
    task::{Context, Poll, ready},
};

use futures::{
    future::{FutureObj, LocalFutureObj},
    task::{LocalSpawn, Spawn, SpawnError},
};
use interleavings_core::{executor::panic_message, model::Site, sync::lock};

use super::reach::{self, Join, Joined};

/// Starts a task in this run. It need not be `Send`.
///
/// A panic in the task fails the run, unless
/// [`allow_task_panics`](crate::Harness::allow_task_panics) sends it to the handle. Dropping the
/// handle lets the task go on.
///
/// # Panics
///
/// Outside a run. Under `cargo interleavings`, also on a thread that runs no tokio tasks.
///
/// ```
/// use interleavings::{spawn, test};
///
/// test(100, 0, async || {
///     let (left, right) = (spawn(async { 1 }), spawn(async { 2 }));
///     assert_eq!(left.await.unwrap() + right.await.unwrap(), 3);
/// });
/// ```
#[track_caller]
pub fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    JoinHandle { join: reach::spawn(future, Location::caller()), is_spent: false }
}

/// Awaits the result of a task from [`spawn`]. Dropping it detaches the task.
///
/// In a [`Harness`](crate::Harness), the result belongs to the task's run. Anywhere else, such as in
/// a later run or on another thread, the handle behaves as that of a cancelled task.
pub struct JoinHandle<T> {
    join: Join<T>,
    /// The handle has given its result.
    is_spent: bool,
}

impl<T> JoinHandle<T> {
    /// Cancels the task, if it has not finished. It is not polled again, and is dropped at a later
    /// step. Outside the task's run, this does nothing.
    ///
    /// ```
    /// use interleavings::{spawn, test};
    ///
    /// test(1, 0, async || {
    ///     let task = spawn(std::future::pending::<()>());
    ///     task.abort();
    ///     assert!(task.await.unwrap_err().is_cancelled());
    /// });
    /// ```
    pub fn abort(&self) {
        self.join.abort();
    }

    /// Whether the task has returned, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        self.join.is_finished()
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        assert!(!self.is_spent, "a `JoinHandle` was polled after it had given its result");
        let end = ready!(self.join.poll(cx));
        self.is_spent = true;
        Poll::Ready(match end {
            Joined::Returned(output) => Ok(output),
            Joined::Panicked(payload) => Err(JoinError(Some(Box::new(Mutex::new(payload))))),
            Joined::Cancelled => Err(JoinError(None)),
        })
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if !self.is_spent {
            self.join.detach();
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("is_finished", &self.is_finished()).finish()
    }
}

/// A task was cancelled, or panicked under
/// [`allow_task_panics`](crate::Harness::allow_task_panics).
#[derive(thiserror::Error)]
pub struct JoinError(Option<Box<Payload>>);

/// A panic's payload. The lock makes it `Sync`, as an error should be.
type Payload = Mutex<Box<dyn Any + Send>>;

impl JoinError {
    /// Whether the task was dropped before it finished.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.0.is_some()
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        let payload = self.0.expect("the task was cancelled, and did not panic");
        std::mem::replace(&mut *lock(&payload), Box::new(()))
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(payload) = &self.0 else { return f.write_str("the task was cancelled") };
        write!(f, "the task panicked: {}", panic_message(&**lock(payload)))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

/// Spawns into the current run, for code that takes a [`Spawn`] or a [`LocalSpawn`].
///
/// Reports give the line that made the spawner as the place of its tasks.
///
/// ```
/// use futures::task::SpawnExt;
/// use interleavings::{Spawner, test};
///
/// test(1, 0, async || {
///     let task = Spawner::new().spawn_with_handle(async { 7 }).unwrap();
///     assert_eq!(task.await, 7);
/// });
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Spawner(Site);

impl Spawner {
    /// Makes a spawner. That can be done anywhere, but spawning with it outside a run panics.
    #[track_caller]
    pub fn new() -> Self {
        Self(Location::caller())
    }
}

impl Default for Spawner {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl LocalSpawn for Spawner {
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        reach::spawn_detached(future, self.0);
        Ok(())
    }
}

impl Spawn for Spawner {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.spawn_local_obj(future.into())
    }
}
