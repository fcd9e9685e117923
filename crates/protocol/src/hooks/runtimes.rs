//! What the edited tokio and the engine ask of each other.

use std::{
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use super::base::{Foreign, PollFn, Site};

/// The hooks that need no runtime. Each does nothing on a thread that is not in a run.
pub trait Runtimes: Sync {
    /// A runtime is being built. With a host, the engine runs its tasks.
    fn host(&self, shape: Shape) -> Option<Foreign<dyn Host>>;

    /// Work can overlap: a task is spawned, on any runtime, or futures' `select!` has a choice.
    fn overlaps(&self);

    /// The means to poll a task of a `LocalSet`, which is polled inside the poll of the set.
    fn local_task(&self, site: Site) -> Option<Foreign<dyn Task>>;

    /// One of tokio's operations spends budget. `Pending` makes it yield there.
    fn operation(&self, cx: &Context<'_>) -> Poll<()>;

    /// A poll of a `select!`, or of one branch of a `join!`, begins or ends.
    fn branches(&self, is_entering: bool);

    /// A future of a `FuturesUnordered` is about to be polled with its `own` waker, in a poll of the
    /// set with `outer`. What this gives is for [`Self::leaves_member`].
    fn enters_member(&self, outer: &Waker, own: &Waker) -> Option<usize>;

    /// That future's poll has ended.
    fn leaves_member(&self, outer: Option<usize>);

    /// The poll of the whole set has ended.
    fn leaves_set(&self);

    /// Something has happened to the future at `address`, which its owner could stop polling.
    fn future(&self, address: usize, event: FutureEvent);

    /// A poll begins or ends whose `Pending` is taken for an answer, as that of `poll!` is.
    fn polls_by_hand(&self, is_entering: bool);

    /// The branch that a `select!` polls first.
    fn first_branch(&self, count: u32, site: Site) -> Option<u32>;

    /// A branch has been polled, and waits. True if the `select!` must yield at once.
    fn branch_waits(&self, branch: Branch) -> bool;

    /// A branch has ended its `select!`.
    fn branch_wins(&self, branch: Branch);

    /// The group that a `watch` receiver waits in, which decides when it is woken.
    fn wake_group(&self, count: u32) -> Option<u32>;

    /// A timeout has been made, or has fired.
    fn timeout(&self, site: Site, has_fired: bool);

    /// The test has moved a paused clock.
    fn clock_advanced(&self, by: Duration);

    /// The run's time, where std's own clock does not give that.
    fn now(&self) -> Option<Instant>;

    /// A blocking job's own function begins or ends. The rest of the job is tokio's.
    fn calls_job(&self, is_entering: bool);

    /// The task that is being polled enters `block_in_place`, or leaves it.
    fn blocks_in_place(&self, is_entering: bool);
}

/// What can happen to a future that is in line for a lock, or that is in a `FuturesUnordered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FutureEvent {
    /// A poll of it begins.
    Polled,
    /// That poll ends.
    Left,
    /// It can go on, and needs a poll for that.
    Woken,
    /// It is gone.
    Dropped,
}

/// What a runtime was asked to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Its tasks run on a thread that is in its `block_on`.
    CurrentThread,
    /// The same, and they need not be `Send`.
    Local,
    /// Its tasks run on this many threads of its own.
    MultiThread(usize),
}

/// The kinds of thread that a runtime has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    /// They poll tasks.
    Workers,
    /// They run blocking jobs.
    Blocking,
}

/// Polls a task once, or runs a job. It is called at most once.
pub type Runnable = Foreign<dyn FnMut() + Send>;

/// The engine's side of one runtime. It takes the place of the queue and of the pool of threads.
pub trait Host: Send + Sync {
    /// Gives it the runtime, once that is built.
    fn attach(&self, runtime: Foreign<dyn Runtime>);

    /// A task is ready to be polled. It has a `site` the first time.
    fn schedule(&self, id: u64, site: Option<Site>, poll: Runnable);

    /// The means to poll the future of the task `id`, which is about to have its first poll.
    fn task(&self, id: u64) -> Option<Foreign<dyn Task>>;

    /// Whether this thread may give it a blocking job.
    fn takes_jobs(&self) -> bool;

    /// Adds a blocking job.
    fn spawn_job(&self, site: Site, job: Runnable);

    /// Polls until that is ready. If it `drives` the runtime, tasks run meanwhile. False if the run
    /// is over, and the caller must unwind. `None` on a thread outside the run, which waits as usual.
    fn block_on(&self, drives: bool, site: Site, poll: PollFn<'_>) -> Option<bool>;

    /// Has a thread from [`Runtime::start_thread`] work until it is dismissed.
    fn work(&self);

    /// What to await in place of tokio's own `yield_now`, if that would not do.
    fn yield_now(&self, cx: &Context<'_>) -> Option<Foreign<dyn Pause>>;

    /// Polls no more tasks, and waits for the polls that are under way.
    fn stop_tasks(&self, timeout: Option<Duration>);

    /// Waits for the blocking jobs, dismisses the threads, and lets go of the runtime.
    fn stop_threads(&self, timeout: Option<Duration>);
}

/// What the engine asks of a runtime that it hosts.
pub trait Runtime: Send + Sync {
    /// Starts a thread that calls [`Host::work`].
    fn start_thread(&self, pool: Pool);

    /// Moves the clock by `skip` if it is paused, and wakes what waits for sockets and timers.
    fn drive(&self, skip: Duration) -> Timers;

    /// Whether the code that this thread runs is in the runtime.
    fn is_current(&self) -> bool;

    /// Polls a future on this thread, as `Handle::block_on` would. It never unwinds.
    fn block_on(&self, site: Site, poll: PollFn<'_>);
}

/// The state of a runtime's timers.
#[derive(Clone, Copy, Default)]
pub struct Timers {
    /// How long it is until they next need a look, if there are any that time would fire.
    pub next: Option<Duration>,
    /// Their clock moves only when it is told to.
    pub are_paused: bool,
}

/// The engine's side of one task. It is dropped with the task's future.
pub trait Task: Send + Sync {
    /// Makes a poll of the future, now or in a later step.
    fn poll(&mut self, cx: &mut Context<'_>, poll: &mut dyn FnMut(&mut Context<'_>) -> Polled);
}

/// How a poll of a task's future has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polled {
    /// The future waits.
    Pending,
    /// The future has returned.
    Ready,
    /// The future has panicked, and the panic goes on once the engine has seen it.
    Panicked,
}

/// A future of the engine's that only waits.
pub trait Pause: Send + Sync {
    /// Polls it.
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()>;
}

/// One branch of a `select!`.
#[derive(Clone, Copy)]
pub struct Branch {
    /// Where the `select!` is.
    pub select: Site,
    /// The text of each branch's future, by which its line is found.
    pub futures: &'static [&'static str],
    /// Which of them this is.
    pub index: usize,
}
