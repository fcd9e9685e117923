//! The time that `std::time` reads during a run, and so tokio's too unless that is paused.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

/// Code counts on two readings being different, and a loop that watches the clock must end.
const TICK: Duration = Duration::from_micros(1);

#[derive(Default)]
pub(super) struct VirtualClock {
    /// How far the run has moved it, in microseconds and further nanoseconds.
    micros: AtomicU64,
    nanos: AtomicU64,
    ticks: AtomicU64,
}

impl VirtualClock {
    /// The run's own time, which leaves out the ticks.
    pub fn now(&self) -> Duration {
        Duration::from_micros(self.micros.load(Relaxed))
            + Duration::from_nanos(self.nanos.load(Relaxed))
    }

    pub fn advance(&self, by: Duration) {
        let micros = u64::try_from(by.as_micros()).unwrap_or(u64::MAX);
        self.micros.store(self.micros.load(Relaxed).saturating_add(micros), Relaxed);
        self.nanos.fetch_add((by.subsec_nanos() % 1_000).into(), Relaxed);
    }

    pub fn tick(&self) {
        self.ticks.fetch_add(1, Relaxed);
    }

    /// The time since the run began, as the test sees it.
    pub fn reading(&self) -> Duration {
        self.now() + Duration::from_nanos(self.ticks.load(Relaxed) * TICK.as_nanos() as u64)
    }
}
