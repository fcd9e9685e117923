//! Virtual time.
//!
//! Each run has its own clock, which starts at zero and jumps to the next timer when nothing else
//! can run. Timers that are due together fire in any order. A run that stays busy for 50,000 steps
//! has its clock creep by a millisecond every 200, so that a spin-wait on a short timer ends.
//!
//! Everything here panics outside a run.
//!
//! ```
//! use std::time::Duration;
//! use interleavings::{test, time};
//!
//! test(1, 0, async || {
//!     let hour = Duration::from_secs(3600);
//!     assert!(time::timeout(hour, time::sleep(2 * hour)).await.is_err());
//!     assert_eq!(time::elapsed(), hour);
//! });
//! ```

use std::{
    panic::Location,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use futures::future::FusedFuture;
use interleavings_core::executor::Passage;
use interleavings_protocol::hooks::{GateStop, Reason};
use pin_project::pin_project;

use super::reach::{Gate, require_run};

/// The virtual time since the run began.
#[track_caller]
pub fn elapsed() -> Duration {
    require_run("time::elapsed", |run| run.elapsed())
}

/// Waits until `duration` of virtual time has passed since this call.
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep::new("time::sleep", duration, Reason::Sleep)
}

/// Gives `future`'s output, or [`Elapsed`] if `duration` of virtual time passes first.
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout {
        future: future.into_future(),
        timer: Sleep::new("time::timeout", duration, Reason::Timeout),
    }
}

/// The future of [`sleep`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Sleep {
    gate: Gate,
    stop: GateStop<'static>,
    has_fired: bool,
}

impl Sleep {
    #[track_caller]
    fn new(name: &str, duration: Duration, until: fn(Duration) -> Reason) -> Self {
        let deadline = require_run(name, |run| run.elapsed()).saturating_add(duration);
        let stop = GateStop { reason: until(deadline), site: Location::caller(), label: None };
        Self { gate: Gate::default(), stop, has_fired: false }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { gate, stop, has_fired } = &mut *self;
        let passage = if *has_fired { Passage::Through } else { gate.pass_and_release(cx, stop) };
        if passage == Passage::Outside {
            require_run("time::Sleep", |_| ());
            panic!(
                "virtual time cannot pass inside `block_on`: await the timer made at {}",
                stop.site
            );
        }
        *has_fired = passage == Passage::Through;
        if *has_fired { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl FusedFuture for Sleep {
    fn is_terminated(&self) -> bool {
        self.has_fired
    }
}

/// The future of [`timeout`].
#[pin_project]
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Timeout<F> {
    #[pin]
    future: F,
    timer: Sleep,
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(output) = this.future.poll(cx) {
            this.timer.gate.release();
            return Poll::Ready(Ok(output));
        }
        Pin::new(this.timer).poll(cx).map(|()| Err(Elapsed(())))
    }
}

/// The time ran out in a [`timeout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("the time ran out")]
pub struct Elapsed(());

impl From<Elapsed> for std::io::Error {
    fn from(elapsed: Elapsed) -> Self {
        Self::new(std::io::ErrorKind::TimedOut, elapsed)
    }
}
