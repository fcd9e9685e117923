//! The state of a run, and how code inside the run reaches it.
//!
//! No user code may run while the state is borrowed. That includes cloning, waking and dropping
//! another crate's waker, and dropping a future.

use std::{
    cell::Cell,
    mem::ManuallyDrop,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    Heartbeat, RunConfig, RunRequest, RunResult, TaskKind, await_tracer::AwaitTracer,
    callbacks::Callbacks, clock::Clock, lanes::Lane, step::Stepping, tasks::Task, waker::Wakers,
};
use crate::{
    model::{ChoiceKind, Fault, LaneId, Map, Notices, Site},
    strategy::{Choice, Chooser, Lengths, SeededRng, Stream, TraceSink},
};

thread_local! {
    /// Empty while the run is borrowed. It needs no destructor, which makes it quicker to reach.
    static CURRENT: Cell<Option<ManuallyDrop<Box<Run>>>> = const { Cell::new(None) };
}

/// Unique in the process, so that whatever is left from one run does nothing in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RunId(pub(super) u64);

impl RunId {
    /// Ids come in blocks, so that jobs do not contend for the counter.
    const BLOCK: u64 = 1 << 16;

    fn new_block() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(RunId::BLOCK);
        Self(NEXT.fetch_add(Self::BLOCK, Relaxed))
    }

    fn next(self) -> Self {
        if self.0 % Self::BLOCK == Self::BLOCK - 1 { Self::new_block() } else { Self(self.0 + 1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Body,
    /// The body has returned, at this step.
    Draining {
        since: u64,
    },
    Teardown,
}

pub(crate) struct Run {
    pub id: RunId,
    pub config: RunConfig,
    /// Where a wrap was last dropped with its reply undelivered.
    pub lost_reply: Option<Site>,
    pub(super) seed: u64,
    pub(super) phase: Phase,
    pub(super) chooser: Chooser,
    pub(super) tasks: Vec<Task>,
    /// Not recorded, not strict about wakers and not under tokio, so the shortcuts apply.
    pub(super) is_ordinary: bool,
    /// The harness itself was called under futures' `block_on`.
    pub(super) began_in_block_on: bool,
    pub(super) lanes: Vec<Lane>,
    /// Kept only while recording.
    pub(super) labels: Map<LaneId, String>,
    pub(super) clock: Clock,
    pub(super) settlers: Vec<LaneId>,
    pub(super) wakers: Wakers,
    pub(super) callbacks: Callbacks,
    pub(super) stepping: Stepping,
    pub(super) patience: Duration,
    pub(super) result: RunResult,
    pub(super) probe: Option<AwaitTracer>,
    pub(super) heartbeat: Arc<Heartbeat>,
    test_data: Option<Box<SeededRng>>,
    #[cfg(feature = "temp-dir")]
    pub(super) scratch: Option<tempfile::TempDir>,
    #[cfg(feature = "tokio")]
    pub(super) tokio: Option<Box<super::tokio_host::Guests>>,
}

impl Run {
    pub(super) fn new(config: RunConfig, heartbeat: Arc<Heartbeat>) -> Self {
        Self {
            id: RunId::new_block(),
            config,
            lost_reply: None,
            seed: 0,
            phase: Phase::Body,
            chooser: Chooser::default(),
            tasks: Vec::new(),
            is_ordinary: false,
            began_in_block_on: futures::executor::enter().is_err(),
            lanes: Vec::new(),
            labels: Map::default(),
            clock: Clock::default(),
            settlers: Vec::new(),
            wakers: Wakers::new(),
            callbacks: Callbacks::default(),
            stepping: Stepping::default(),
            patience: Duration::ZERO,
            result: RunResult::default(),
            probe: None,
            heartbeat,
            test_data: None,
            #[cfg(feature = "temp-dir")]
            scratch: None,
            #[cfg(feature = "tokio")]
            tokio: None,
        }
    }

    pub(super) fn start(&mut self, request: &RunRequest, sink: Option<TraceSink>) {
        self.id = self.id.next();
        self.seed = request.seed;
        self.phase = Phase::Body;
        self.patience = request.patience;
        self.heartbeat.start(self.id, request);
        self.chooser.start(request.seed, self.config.search, self.config.max_steps);
        if let Some(plan) = &request.recorded {
            self.chooser.record(plan, self.config.max_steps, sink);
        }
        if let Some(steps) = &request.traced_polls {
            self.probe = Some(AwaitTracer::new(steps, self.config.site));
        }
        self.is_ordinary =
            request.recorded.is_none() && !self.config.strict_wakers && !self.config.is_hosted();
        self.add_task(TaskKind::Body, None, self.config.site);
    }

    /// Gives the result, and leaves nothing of this run behind.
    pub(super) fn finish(&mut self, request: &RunRequest) -> RunResult {
        self.heartbeat.rest();
        #[cfg(feature = "temp-dir")]
        self.scratch.take();
        let mut result = std::mem::take(&mut self.result);
        result.order = self.stepping.order;
        if request.measures_lengths {
            result.lengths = Lengths::measure(self.lanes.iter().map(|lane| lane.key.progress));
        }
        result.trace = self.chooser.finish();
        if let Some(trace) = &mut result.trace {
            self.labels.clear();
            if let Some(probe) = self.probe.take() {
                probe.point_at_awaits(trace);
            }
        }
        self.wakers.retire();
        self.tasks.clear();
        self.lanes.clear();
        self.clock.reset();
        self.settlers.clear();
        self.callbacks.clear();
        self.stepping = Stepping::default();
        (self.lost_reply, self.test_data) = (None, None);
        result
    }

    /// Makes a choice in the caller's lane. The answer is in `0..options`.
    pub fn choose(&mut self, kind: ChoiceKind, options: u64, site: Site) -> u64 {
        let caller = self.caller();
        let lane = self.task(caller).lane;
        self.choose_in(lane, kind, options, site)
    }

    #[inline]
    pub(super) fn choose_in(
        &mut self,
        lane: LaneId,
        kind: ChoiceKind,
        options: u64,
        site: Site,
    ) -> u64 {
        let key = self.lane(lane).key;
        self.chooser.answer(&Choice { kind, options, lane, key, site })
    }

    pub fn test_data(&mut self) -> &mut SeededRng {
        self.result.notices.seeded_data = true;
        self.test_data.get_or_insert_with(|| Box::new(SeededRng::new(self.seed, Stream::TestData)))
    }

    /// Ends the run after this step. The first failure stands: later ones follow from it.
    #[cold]
    pub fn fail(&mut self, mut fault: Fault) {
        if self.has_failed() {
            return;
        }
        let when = match self.phase {
            Phase::Body => None,
            Phase::Draining { .. } => Some("this happened after the body had returned"),
            Phase::Teardown => Some(
                "this happened after the body had returned, as the remaining tasks were dropped",
            ),
        };
        fault.notes.extend(when.map(str::to_owned));
        fault.notes.extend(self.lost_reply.map(|site| {
            format!(
                "the `async_wrap` at {}:{} was dropped while it held a reply, which was lost, as a \
                 remote call's would be. If that call loses nothing when cancelled, add \
                 `.cancel_safe()`.",
                site.file(),
                site.line(),
            )
        }));
        self.result.fault = Some(Box::new(fault));
        self.stepping.next_check = 0;
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.result.fault.is_some()
    }

    pub(super) fn notices(&mut self) -> &mut Notices {
        &mut self.result.notices
    }
}

/// Makes `run` this thread's run during `work`. A run that it is nested in is put aside.
#[inline]
pub(super) fn lend(run: Box<Run>, work: impl FnOnce()) -> Box<Run> {
    struct Outer(Option<ManuallyDrop<Box<Run>>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    let _outer = Outer(CURRENT.replace(Some(ManuallyDrop::new(run))));
    work();
    ManuallyDrop::into_inner(CURRENT.take().expect("nested runs put the outer one back"))
}

/// `None` outside a run.
#[inline(always)]
pub(crate) fn with_run<T>(work: impl FnOnce(&mut Run) -> T) -> Option<T> {
    let mut run = CURRENT.take()?;
    let value = work(&mut run);
    CURRENT.replace(Some(run));
    Some(value)
}

pub(crate) fn in_run() -> bool {
    with_run(|_| ()).is_some()
}

/// For the public function `name`, which has no meaning outside a run.
#[inline]
#[track_caller]
pub(crate) fn require_run<T>(name: &str, work: impl FnOnce(&mut Run) -> T) -> T {
    match with_run(work) {
        Some(value) => value,
        None => panic!(
            "`interleavings::{name}` was used outside a run: it works only in the body of \
             `interleavings::test` or of a `Harness`, on the thread that runs that body"
        ),
    }
}

/// For the executor itself, which only works while there is a run.
#[inline(always)]
pub(super) fn current<T>(work: impl FnOnce(&mut Run) -> T) -> T {
    with_run(work).expect("the executor has lent its run to this thread")
}
