//! Spawning tasks, and joining them.

use std::{
    any::Any,
    fmt,
    panic::{AssertUnwindSafe, Location},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker, ready},
};

use futures::{
    FutureExt,
    future::{FutureObj, LocalBoxFuture, LocalFutureObj},
    task::{LocalSpawn, Spawn, SpawnError},
};
use pin_project::pin_project;

use super::lock;
use crate::{
    executor::{RunId, TaskId, TaskKind, panic_message, require_run, with_run},
    report::Site,
};

/// Starts a task in this run. It need not be `Send`.
///
/// A panic in the task fails the run, unless
/// [`allow_task_panics`](crate::Harness::allow_task_panics) sends it to the handle. Dropping the
/// handle lets the task go on.
///
/// # Panics
///
/// Outside a run.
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
    let site = Location::caller();
    let catches_panics = require_run("spawn", |run| run.rules.allow_task_panics);
    let slot = Arc::new(Mutex::new(Slot::Running(None)));
    let sender = Sender(Some(Arc::clone(&slot)));
    let future: LocalBoxFuture<'static, ()> = if catches_panics {
        let caught = AssertUnwindSafe(future).catch_unwind();
        Box::pin(Joinable { future: caught.map(|result| result.map_err(JoinError::panic)), sender })
    } else {
        Box::pin(Joinable { future: future.map(Ok), sender })
    };
    require_run("spawn", |run| JoinHandle {
        slot,
        run: run.id,
        task: run.add_task(TaskKind::Spawned, Some(future), site),
    })
}

enum Slot<T> {
    Running(Option<Waker>),
    Finished(Result<T, JoinError>),
    Taken,
}

/// If it is dropped unused, the task was cancelled.
struct Sender<T>(Option<Arc<Mutex<Slot<T>>>>);

impl<T> Sender<T> {
    fn send(&mut self, result: Result<T, JoinError>) {
        let Some(slot) = self.0.take() else { return };
        let before = std::mem::replace(&mut *lock(&slot), Slot::Finished(result));
        if let Slot::Running(Some(waker)) = before {
            waker.wake();
        }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.send(Err(JoinError(None)));
    }
}

#[pin_project]
struct Joinable<F, T> {
    #[pin]
    future: F,
    sender: Sender<T>,
}

impl<F: Future<Output = Result<T, JoinError>>, T> Future for Joinable<F, T> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        this.sender.send(ready!(this.future.poll(cx)));
        Poll::Ready(())
    }
}

/// Awaits the result of a task from [`spawn`]. Dropping it detaches the task.
pub struct JoinHandle<T> {
    slot: Arc<Mutex<Slot<T>>>,
    run: RunId,
    task: TaskId,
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
        with_run(|run| (run.id == self.run).then(|| run.abort(self.task)));
    }

    /// Whether the task has returned, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        !matches!(*lock(&self.slot), Slot::Running(_))
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = lock(&self.slot);
        match std::mem::replace(&mut *slot, Slot::Taken) {
            Slot::Finished(result) => Poll::Ready(result),
            Slot::Running(waker) => {
                let waker = waker.filter(|waker| waker.will_wake(cx.waker()));
                *slot = Slot::Running(waker.or_else(|| Some(cx.waker().clone())));
                Poll::Pending
            }
            Slot::Taken => panic!("a `JoinHandle` was polled after it had given its result"),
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
#[error("{}", self.describe())]
pub struct JoinError(Option<Box<Payload>>);

/// The lock makes it `Sync`, as an error should be.
type Payload = Mutex<Box<dyn Any + Send>>;

impl JoinError {
    fn panic(payload: Box<dyn Any + Send>) -> Self {
        Self(Some(Box::new(Mutex::new(payload))))
    }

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

    fn describe(&self) -> String {
        match &self.0 {
            Some(payload) => format!("the task panicked: {}", panic_message(&**lock(payload))),
            None => "the task was cancelled".to_owned(),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({})", self.describe())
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
    /// It can be made anywhere. Spawning with it outside a run panics.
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
        require_run("Spawner", |run| {
            run.add_task(TaskKind::Spawned, Some(Box::pin(future)), self.0)
        });
        Ok(())
    }
}

impl Spawn for Spawner {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.spawn_local_obj(future.into())
    }
}
