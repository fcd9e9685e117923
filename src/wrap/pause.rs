//! Futures that only let other work go first.

use std::{
    panic::Location,
    pin::Pin,
    task::{Context, Poll},
};

use interleavings_core::{executor::Passage, model::Site};
use interleavings_protocol::hooks::{GateStop, Reason};

use super::reach::Gate;

/// Lets any other ready work go first, or none.
///
/// It always yields, even outside a run.
///
/// ```
/// use interleavings::{spawn, test, yield_now};
///
/// test(100, 0, async || {
///     let task = spawn(async {});
///     while !task.is_finished() {
///         yield_now().await;
///     }
/// });
/// ```
#[track_caller]
#[inline]
pub fn yield_now() -> YieldNow {
    YieldNow(Pause::new())
}

/// Waits until nothing else is ready to run. The clock stands still meanwhile.
///
/// Outside a run, it yields once.
///
/// ```
/// use interleavings::{settle, spawn, test, yield_now};
///
/// test(100, 0, async || {
///     let task = spawn(yield_now());
///     settle().await;
///     assert!(task.is_finished());
/// });
/// ```
#[track_caller]
pub fn settle() -> Settle {
    Settle(Pause::new())
}

/// The future of [`yield_now`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct YieldNow(Pause);

/// The future of [`settle`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Settle(Pause);

#[derive(Debug)]
struct Pause {
    gate: Gate,
    site: Site,
    has_yielded: bool,
}

impl Pause {
    #[track_caller]
    #[inline]
    fn new() -> Self {
        Self { gate: Gate::default(), site: Location::caller(), has_yielded: false }
    }

    fn poll(&mut self, cx: &Context<'_>, reason: Reason) -> Poll<()> {
        let had_yielded = std::mem::replace(&mut self.has_yielded, true);
        match self.gate.pass_and_release(cx, &GateStop { reason, site: self.site, label: None }) {
            Passage::Through => Poll::Ready(()),
            Passage::Held => Poll::Pending,
            Passage::Outside if had_yielded => Poll::Ready(()),
            Passage::Outside => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }
}

impl Future for YieldNow {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let pause = &mut self.0;
        let Some(passage) = pause.gate.try_yield(cx, pause.site) else {
            return pause.poll(cx, Reason::Yield);
        };
        pause.has_yielded = true;
        if passage == Passage::Held { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl Future for Settle {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll(cx, Reason::Settle)
    }
}
