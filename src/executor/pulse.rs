//! What a worker is doing, for the watchdog and the progress bar. The executor only makes plain
//! stores here, so being watched does not slow its steps.

use std::{
    panic::Location,
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::Relaxed},
    },
};

use super::{Request, RunId};
use crate::{report::Site, strategy::Plan};

/// Aligned so that two workers do not write to one cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Pulse {
    run: AtomicU64,
    /// 0 while none of the user's code is running.
    step: AtomicU64,
    seed: AtomicU64,
    origin: AtomicSite,
    resumed_at: AtomicSite,
    is_seeded: AtomicBool,
    /// The schedule of a run that is not seeded, if that is known beforehand.
    schedule: Mutex<Option<String>>,
    pub runs: AtomicU64,
    pub failed: AtomicU64,
}

/// Stays the same for as long as one step lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Beat {
    run: u64,
    pub step: u64,
}

/// The step that a worker is in.
pub(crate) struct Sighting {
    pub seed: u64,
    /// The value of `INTLVS` for this run. Diagnosis makes runs that have none.
    pub replay_word: Option<String>,
    pub origin: Site,
    pub resumed_at: Site,
}

impl Pulse {
    #[inline]
    pub(super) fn start(&self, run: RunId, request: &Request) {
        self.run.store(run.0, Relaxed);
        self.seed.store(request.seed, Relaxed);
        let script = request.recorded.as_ref().filter(|plan| !matches!(plan, Plan::Seeded));
        self.is_seeded.store(script.is_none(), Relaxed);
        if let Some(plan) = script {
            *self.schedule.lock().unwrap_or_else(PoisonError::into_inner) = match plan {
                Plan::Replay(choices) | Plan::Exhaustive(choices) => {
                    let mut choices = choices.clone();
                    choices.data_seed = Some(request.seed);
                    Some(choices.to_string())
                }
                _ => None,
            };
        }
    }

    #[inline]
    pub(super) fn step(&self, step: u64, origin: Site, resumed_at: Site) {
        self.origin.store(origin);
        self.resumed_at.store(resumed_at);
        self.step.store(step, Relaxed);
    }

    /// The executor is about to take a time that is not the user's doing.
    #[inline]
    pub(super) fn rest(&self) {
        self.step.store(0, Relaxed);
    }

    #[inline]
    pub(super) fn resume(&self, step: u64) {
        self.step.store(step, Relaxed);
    }

    pub fn beat(&self) -> Option<Beat> {
        let beat = Beat { run: self.run.load(Relaxed), step: self.step.load(Relaxed) };
        (beat.step != 0).then_some(beat)
    }

    pub fn sighting(&self) -> Option<Sighting> {
        let seed = self.seed.load(Relaxed);
        let replay_word = match self.is_seeded.load(Relaxed) {
            true => Some(seed.to_string()),
            false => self.schedule.lock().unwrap_or_else(PoisonError::into_inner).clone(),
        };
        Some(Sighting {
            seed,
            replay_word,
            origin: self.origin.load()?,
            resumed_at: self.resumed_at.load()?,
        })
    }
}

/// A lock around a [`Site`] would cost every step two atomic operations.
#[derive(Default)]
struct AtomicSite(AtomicPtr<Location<'static>>);

impl AtomicSite {
    #[inline]
    fn store(&self, site: Site) {
        self.0.store(ptr::from_ref(site).cast_mut(), Relaxed);
    }

    #[expect(unsafe_code)]
    fn load(&self) -> Option<Site> {
        // SAFETY: the pointer is null, or came from a `&'static Location` in `store`.
        unsafe { self.0.load(Relaxed).as_ref() }
    }
}
