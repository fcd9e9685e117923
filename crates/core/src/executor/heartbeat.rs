//! What a worker is doing, for the watchdog and the progress bar. The executor only makes plain
//! stores here, so being watched does not slow its steps.

use std::{
    panic::Location,
    ptr,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{config::RunRequest, ids::RunId};
use crate::{
    model::{Choices, Place, Site},
    search::Plan,
    sync::lock,
};

type Gauge = Box<dyn Fn() -> usize + Send>;

/// What one worker is doing. It is aligned so that two workers do not write to one cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Heartbeat {
    run: AtomicU64,
    /// The present step, or 0 while none of the user's code is running.
    step: AtomicU64,
    /// Counts the polls and drops that share a step.
    beats: AtomicU64,
    /// Shows progress through the polls and drops that only the host can count.
    gauge: Mutex<Option<Gauge>>,
    seed: AtomicU64,
    origin: AtomicSite,
    resumed_at: AtomicSite,
    is_seeded: AtomicBool,
    traces_awaits: AtomicBool,
    /// The schedule of a run that is not seeded, if that is known beforehand.
    schedule: Mutex<Option<Choices>>,
    /// How many runs the worker has counted, for the progress bar.
    pub runs: AtomicU64,
    /// How many of the counted runs failed.
    pub failed: AtomicU64,
    /// How long a step may take, if a watchdog is watching.
    pub limit: OnceLock<Duration>,
    /// The heartbeat of the run that this worker's harness is nested in.
    pub outer: OnceLock<Arc<Heartbeat>>,
}

/// A value that stays the same for as long as one poll, or the dropping of one task, lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepStamp {
    run: u64,
    step: u64,
    beats: u64,
    gauge: Option<usize>,
    /// The run takes backtraces, and so may wait for another thread that is reading debug info.
    pub traces_awaits: bool,
}

impl Heartbeat {
    /// The extra time for a run that takes backtraces. Reading debug info is slow, and is not the
    /// test's doing.
    pub const TIME_FOR_BACKTRACES: Duration = Duration::from_secs(30);

    pub(super) fn start(&self, run: RunId, request: &RunRequest) {
        self.run.store(run.0.get(), Relaxed);
        self.describe_run(request);
    }

    /// A run begins for `request`. The library calls this itself for a run that the engine makes.
    #[inline]
    pub fn describe_run(&self, request: &RunRequest) {
        self.seed.store(request.seed, Relaxed);
        self.traces_awaits.store(request.traced_polls.is_some(), Relaxed);
        let script = request.recorded.as_ref().filter(|plan| !plan.is_seeded());
        self.is_seeded.store(script.is_none(), Relaxed);
        if let Some(plan) = script {
            *lock(&self.schedule) = match plan {
                Plan::Replay(choices) | Plan::Exhaustive(choices) => Some(choices.clone()),
                _ => None,
            };
        }
    }

    pub(super) fn step(&self, step: u64, origin: Site, resumed_at: Site) {
        self.origin.store(origin);
        self.resumed_at.store(resumed_at);
        self.step.store(step, Relaxed);
    }

    /// Another poll begins, within the same step.
    pub fn beat(&self) {
        self.beats.store(self.beats.load(Relaxed) + 1, Relaxed);
    }

    /// The task that was spawned at `origin` is about to be dropped, as the run ends.
    pub(super) fn begin_drop(&self, origin: Site) {
        self.origin.store(origin);
        self.resumed_at.store(origin);
        self.beat();
    }

    /// Has the watchdog take each change in what `gauge` reads as a beat.
    pub fn set_gauge(&self, gauge: Option<Gauge>) {
        *lock(&self.gauge) = gauge;
    }

    /// Stops the watchdog's count, since the executor is about to spend time that is not the user's
    /// doing.
    pub fn rest(&self) {
        self.step.store(0, Relaxed);
    }

    /// Notes that the run is at `step`, and has the watchdog count its time again.
    pub fn resume(&self, step: u64) {
        self.step.store(step, Relaxed);
    }

    /// Identifies the poll or drop that is under way. `None` while none of the user's code runs.
    pub fn stamp(&self) -> Option<StepStamp> {
        let stamp = StepStamp {
            run: self.run.load(Relaxed),
            step: self.step.load(Relaxed),
            beats: self.beats.load(Relaxed),
            gauge: lock(&self.gauge).as_ref().map(|read| read()),
            traces_awaits: self.traces_awaits.load(Relaxed),
        };
        (stamp.step != 0).then_some(stamp)
    }

    /// The seed of the present run.
    pub fn seed(&self) -> u64 {
        self.seed.load(Relaxed)
    }

    /// The value of `INTLVS` for the present run. Diagnosis makes runs that have none.
    pub fn replay_word(&self, harness: Option<u64>) -> Option<String> {
        if self.is_seeded.load(Relaxed) {
            return Some(self.seed().to_string());
        }
        let choices = lock(&self.schedule).clone()?;
        Some(Choices { harness, data_seed: Some(self.seed()), ..choices }.to_string())
    }

    /// Gives text such as `step 4, in the task spawned at a.rs:7`, for the harness that was called
    /// at `test`.
    pub fn describe_step(&self, test: Site) -> Option<String> {
        let (step, origin) = (self.stamp()?.step, self.origin.load()?);
        let task = if origin == test { "the body of the test" } else { "the task spawned" };
        let mut text = format!("step {step}, in {task} at {}", Place::from(origin));
        if let Some(site) = self.resumed_at.load().filter(|&site| site != origin) {
            text += &format!(", which went on from {}", Place::from(site));
        }
        Some(text)
    }
}

/// A [`Site`] that threads share. A lock would cost every step two atomic operations.
#[derive(Default)]
struct AtomicSite(AtomicPtr<Location<'static>>);

impl AtomicSite {
    fn store(&self, site: Site) {
        self.0.store(ptr::from_ref(site).cast_mut(), Relaxed);
    }

    #[expect(unsafe_code)]
    fn load(&self) -> Option<Site> {
        // SAFETY: the pointer is null, or came from a `&'static Location` in `store`.
        unsafe { self.0.load(Relaxed).as_ref() }
    }
}
