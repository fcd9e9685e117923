//! Tokio's timers and sockets, which we look at between steps.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::__interleavings::HostedRuntime;

use super::{mode::Mode, shared::Shared};
use crate::{executor::current, sync::lock};

/// Tokio's timers are no finer.
const RESOLUTION: Duration = Duration::from_millis(1);

pub(super) struct Driver {
    pub runtime: HostedRuntime,
    /// It is blocked on a lock that a suspended poll holds.
    is_busy: AtomicBool,
    /// What the clock read when timers were last fired.
    fired_at: Mutex<Duration>,
}

impl Driver {
    pub fn new(runtime: HostedRuntime) -> Self {
        Self { runtime, is_busy: false.into(), fired_at: Mutex::default() }
    }

    /// Wakes whatever has become ready since the last call.
    pub fn catch_up(&self, shared: &Shared) {
        let (now, reading) = (shared.clock.now(), shared.clock.reading());
        let has_moved = current(|run| {
            shared.take_arrivals().into_iter().for_each(|arrival| shared.accept(run, arrival));
            let has_moved = run.clock.now() != now;
            if has_moved {
                run.clock.move_to(now, &mut run.lanes);
            }
            has_moved
        });
        if shared.uses_sockets() {
            self.enter(HostedRuntime::poll_io_and_timers);
        } else if has_moved || reading >= *lock(&self.fired_at) + RESOLUTION {
            *lock(&self.fired_at) = reading;
            self.enter(HostedRuntime::fire_timers);
        }
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.enter(HostedRuntime::next_timer)?
    }

    pub fn is_paused(&self) -> bool {
        self.enter(|runtime| runtime.advance_if_paused(Duration::ZERO)) == Some(true)
    }

    pub fn advance(&self, shared: &Shared, by: Duration) {
        // A paused clock tells ours when it moves, and one that is running reads ours.
        if self.enter(|runtime| runtime.advance_if_paused(by)) != Some(true) {
            shared.clock.advance(by);
        }
        self.enter(HostedRuntime::fire_timers);
    }

    fn enter<T>(&self, work: impl FnOnce(&HostedRuntime) -> T) -> Option<T> {
        if self.is_busy.swap(true, Relaxed) {
            return None;
        }
        let value = crate::executor::guarded(|| Mode::Driver.during(|| work(&self.runtime)));
        self.is_busy.store(false, Relaxed);
        value
    }
}
