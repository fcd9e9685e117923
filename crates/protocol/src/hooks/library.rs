//! What the library's wrappers and harnesses ask of the engine.

use std::{
    ffi::c_long,
    panic::RefUnwindSafe,
    path::Path,
    string::String,
    task::{Context, Poll},
    time::Duration,
};

use super::{
    base::{Foreign, PollFn, Site},
    runtimes::Polled,
};

/// The hooks of the library. No closure that is passed to them may unwind.
pub trait Library: Sync {
    /// Whether this thread is in one of the engine's runs.
    fn is_in_run(&self) -> bool;

    /// Tells the command what an ordinary run has done.
    fn saw(&self, usage: Usage);

    /// Shows this thread's run to `work`, which must not allocate. Outside a run, it does nothing.
    fn with_run(&self, work: &mut dyn FnMut(&mut dyn RunAccess));

    /// A new gate, if this thread is in a run.
    fn gate(&self) -> Option<Foreign<dyn EngineGate>>;

    /// Adds a task that only this thread polls. False if this thread polls no tasks of the run's.
    fn spawn(&self, kind: Spawn, site: Site, poll: TaskPoll) -> bool;

    /// The run's temporary folder or the reason why it has none, if this thread is in a run.
    fn temp_dir(&self) -> Option<Result<Foreign<Path>, Foreign<str>>>;

    /// The command's options, unless the program was started by hand.
    fn overrides(&self) -> Option<Overrides>;

    /// Tells the command of a harness's verdict, which is JSON.
    fn send_verdict(&self, verdict: &str);

    /// Does `work` as if this thread were in no run. A run that it is in stands still meanwhile.
    fn apart(&self, work: &mut dyn FnMut());

    /// Does `work` as the test's own code, which can be stopped midway, or else as the library's.
    fn run_as(&self, is_users: bool, work: &mut dyn FnMut());

    /// What lets a new thread poll a future in this thread's run, and in its tokio runtime if it has
    /// one. `None` outside a run, and where threads are not explored.
    fn block_on(&self) -> Option<BlockOn>;

    /// Gives the place of this thread's last panic, which the library has caught and will report.
    fn take_panic(&self) -> Option<Foreign<str>>;

    /// Says whether this is an ordinary run that controlled ones will follow, and that may therefore
    /// leave work to them.
    fn leaves_work_to_search(&self) -> bool;

    /// Prepares a run for the harness at `site`. Its rules, request and entries are JSON.
    fn launch(&self, site: Site, rules: &str, request: &str, entries: Option<Sink>) -> Launched;

    /// The engine's stand-in for the C library's `syscall`, if it has one.
    fn syscall(&self) -> Option<SyscallFn>;
}

/// Polls a task whose future the library keeps.
pub type TaskPoll = Foreign<dyn FnMut(&mut Context<'_>) -> Polled + Send>;

/// Polls a future on the thread that calls it, until that is ready or the run is over.
pub type BlockOn = Foreign<dyn Fn(Site, PollFn<'_>) + Send + Sync>;

/// Is shown each entry of a run's trace as it is made.
pub type Sink = Foreign<dyn FnMut(&str) + Send>;

/// A run that waits for its body.
pub type Launched = Foreign<dyn HarnessRun>;

/// Tells a run that one of its callbacks has been called.
pub type NoteCall = Foreign<dyn Fn() + Send + Sync + RefUnwindSafe>;

/// The C library's `syscall`, with the call's number and six arguments.
pub type SyscallFn =
    unsafe extern "C" fn(c_long, c_long, c_long, c_long, c_long, c_long, c_long) -> c_long;

/// A use of the library outside a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// A wrapper has passed straight through.
    PassedThrough,
    /// A function that needs a run is about to panic.
    NeedsRun,
    /// A harness is about to make runs of its own.
    Harness,
}

/// What a task of the library's stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spawn {
    /// The task is a future from `spawn`.
    Future,
    /// The task calls a deferred callback, and the run does not end before it has.
    Callback,
}

/// The options of the command that reach a harness.
#[derive(Clone, Copy)]
pub struct Overrides {
    /// The value of `--latency`.
    pub latency: Option<Duration>,
    /// Whether `--sandbox` was given.
    pub sandbox: bool,
    /// The words that begin a replay command, up to those that select the test's target.
    pub replay: &'static [String],
}

/// What wrappers do to a run, whether the library makes that run or the engine does.
pub trait RunAccess {
    /// The virtual time since the run began.
    fn elapsed(&self) -> Duration;

    /// How many steps the run has taken.
    fn steps(&self) -> u64;

    /// Makes a choice, whose answer is in `0..options`.
    fn pick(&mut self, pick: Pick, options: u64, site: Site) -> u64;

    /// Draws a `u32` of test data.
    fn draw_u32(&mut self) -> u32;

    /// Draws a `u64` of test data.
    fn draw_u64(&mut self) -> u64;

    /// Draws a number in `0..bound` of test data.
    fn draw_below(&mut self, bound: u64) -> u64;

    /// Fills `bytes` with test data.
    fn draw_bytes(&mut self, bytes: &mut [u8]);

    /// Notes a call of `sometimes`.
    fn note_condition(&mut self, label: &str, is_true: bool, site: Site);

    /// Notes that a wrap was dropped while it held its reply.
    fn note_lost_reply(&mut self, site: Site);

    /// Has the run list a callback as never invoked, until it is told of a call.
    fn add_callback(&mut self, site: Site) -> NoteCall;

    /// Has the run go on, and fail in the end, unless it is told of a call.
    fn expect_call(&mut self, site: Site) -> NoteCall;

    /// Chooses whether a callback is called now, and not in a later step.
    fn picks_call_at_once(&mut self, site: Site) -> bool;

    /// Fails the run, because the `must_call` callback from `site` has been called again.
    fn fail_as_called_twice(&mut self, message: &str, site: Site);

    /// Goes off the record, where no step is explored or traced, or comes back from there.
    fn set_off_record(&mut self, is_off: bool);

    /// Notes that the run's scenario had more orders than could be tried.
    fn note_unjudged_scenario(&mut self);

    /// Adds a call to the history that the run is about to fail with.
    fn note_span(&mut self, span: SpanText<'_>);
}

/// One call of a history, in words.
#[derive(Clone, Copy)]
pub struct SpanText<'a> {
    /// Who made the call.
    pub caller: &'a str,
    /// The operation and its argument.
    pub call: &'a str,
    /// What came of it.
    pub outcome: &'a str,
    /// How many calls had begun or ended before it began.
    pub began: usize,
    /// The same for its end, if it had one.
    pub ended: Option<usize>,
}

/// The choices that wrappers make.
#[derive(Clone, Copy)]
pub enum Pick {
    /// The user has called `choose`.
    Number,
    /// The answer tells `maybe_cancel` whether to drop its future.
    Cancel,
    /// The answer is how many bytes a read or a write may move, with 0 for all.
    ShortIo,
    /// The answer is the operation that a scenario calls in this slot, with 0 for none.
    Operation(u64),
    /// The answer is the argument of that call.
    Argument(u64),
}

impl Pick {
    /// The slot that it is about, if it is a part of a scenario.
    pub fn slot(self) -> Option<u64> {
        match self {
            Self::Operation(slot) | Self::Argument(slot) => Some(slot),
            Self::Number | Self::Cancel | Self::ShortIo => None,
        }
    }
}

/// A gate in one of the engine's runs. Dropping it gives up its lane.
pub trait EngineGate: Send + Sync + RefUnwindSafe {
    /// Stops here, and is ready once the run lets it through. `None` outside a run.
    fn pass(&mut self, cx: &Context<'_>, stop: &GateStop<'_>) -> Option<Poll<()>>;

    /// Calls `poll` once, so that the wake-up of what it polls is an event of this gate's lane.
    fn poll_behind(&mut self, cx: &mut Context<'_>, poll: PollFn<'_>);
}

/// A wrapper's stop at a gate.
#[derive(Clone, Copy, Debug)]
pub struct GateStop<'a> {
    /// What the wrapper waits for.
    pub reason: Reason,
    /// Where the wrapper was made.
    pub site: Site,
    /// The user's name for the wrapper.
    pub label: Option<&'a str>,
}

/// Why a wrapper stops at a gate.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// A remote call's request is on its way.
    Request,
    /// A remote call's reply is on its way.
    Reply,
    /// Any other work may go first.
    Yield,
    /// All other work that is ready goes first.
    Settle,
    /// A future is to be dropped while it waits.
    Cancel,
    /// A sleep ends when the clock reads this.
    Sleep(Duration),
    /// A timeout fires when the clock reads this.
    Timeout(Duration),
    /// All other work goes as far as it can.
    Lull {
        /// The clock may go on until it reads this. With `None` it stands still.
        deadline: Option<Duration>,
        /// The wait ends after this many steps in any case.
        steps: Option<u64>,
    },
}

/// One run of a `Harness::tokio`.
pub trait HarnessRun: Send + Sync {
    /// Makes this new thread the run's first, and calls `body` on it.
    fn run_body(&self, body: &mut dyn FnMut());

    /// Tells, from inside `run_body`, how the test's code has ended.
    fn end_body(&self, end: BodyEnd<'_>);

    /// Tells, from inside `run_body`, that the tasks which remain are about to be dropped.
    fn begin_teardown(&self);

    /// Waits for the run to end. Meanwhile it shows `progress` the run's number of steps, or 0 while
    /// the time that passes is not the test's doing.
    fn wait(&self, progress: &mut dyn FnMut(u64)) -> RunEnd;
}

/// How a harness's body has ended.
#[derive(Clone, Copy)]
pub enum BodyEnd<'a> {
    /// The body has passed. Tasks that are ready may still take a bounded number of steps.
    Returned,
    /// The body has returned an error, with this text.
    Failed(&'a str),
    /// The body, or a destructor after it, has panicked with this message.
    Panicked(&'a str),
}

/// What has come of a [`HarnessRun`].
pub struct RunEnd {
    /// The run's result, as JSON.
    pub result: Foreign<str>,
    /// The run's threads will never run again, so the body's cannot be joined.
    pub is_blocked_for_good: bool,
}
