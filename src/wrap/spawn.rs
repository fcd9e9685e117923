//! Spawning tasks, and joining them.

use std::{
    any::Any,
    fmt,
    marker::PhantomData,
    panic::Location,
    pin::Pin,
    sync::Mutex,
    task::{Context, Poll, ready},
};

use futures::{
    future::{FutureObj, LocalFutureObj},
    task::{LocalSpawn, Spawn, SpawnError},
};
use interleavings_core::{
    executor::{Ending, RunId, TaskId, TaskKind, panic_message, require_run, with_run_of},
    model::Site,
    sync::lock,
};
use pin_project::pin_project;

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
    let future = Box::pin(Joinable(future));
    require_run("spawn", |run| {
        let task = run.spawn(TaskKind::Spawned, Some(future), site);
        run.tasks.join(task).open();
        let unbox = |output: Box<dyn Any>| *output.downcast().expect("it is this task's output");
        JoinHandle { run: run.id, task, unbox: Some(unbox), output: PhantomData }
    })
}

#[pin_project]
struct Joinable<F>(#[pin] F);

impl<F: Future + 'static> Future for Joinable<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let ending = Ending::Returned(Box::new(ready!(self.project().0.poll(cx))));
        require_run("spawn", |run| run.tasks.join(run.stepping.task()).end(ending)).dispose();
        Poll::Ready(())
    }
}

/// Awaits the result of a task from [`spawn`]. Dropping it detaches the task.
///
/// The result belongs to the task's run. Anywhere else, such as in a later run or on another
/// thread, the handle behaves as that of a cancelled task.
pub struct JoinHandle<T> {
    run: RunId,
    task: TaskId,
    /// `None` once it has given its result.
    unbox: Option<Unbox<T>>,
    /// Makes it `Send` and `Sync` just when `T` is `Send`.
    output: PhantomData<Mutex<Box<T>>>,
}

type Unbox<T> = fn(Box<dyn Any>) -> T;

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
        with_run_of(self.run, |run| run.abort(self.task));
    }

    /// Whether the task has returned, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        with_run_of(self.run, |run| run.tasks[self.task].is_done).unwrap_or(true)
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let unbox = self.unbox.expect("a `JoinHandle` was polled after it had given its result");
        let ending = match with_run_of(self.run, |run| run.tasks.join(self.task).take_ending()) {
            Some(Some(ending)) => ending,
            None => Ending::Cancelled,
            Some(None) => {
                let waker = cx.waker().clone();
                with_run_of(self.run, |run| run.tasks.join(self.task).await_with(waker));
                return Poll::Pending;
            }
        };
        self.unbox = None;
        Poll::Ready(match ending {
            Ending::Returned(output) => Ok(unbox(output)),
            Ending::Panicked(payload) => Err(JoinError(Some(Box::new(Mutex::new(payload))))),
            Ending::Cancelled => Err(JoinError(None)),
        })
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if self.unbox.is_some() {
            with_run_of(self.run, |run| run.tasks.join(self.task).detach());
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

/// The lock makes it `Sync`, as an error should be.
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
        require_run("Spawner", |run| run.spawn(TaskKind::Spawned, Some(Box::pin(future)), self.0));
        Ok(())
    }
}

impl Spawn for Spawner {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.spawn_local_obj(future.into())
    }
}
