//! Cancellation as a choice.

use std::{
    panic::Location,
    pin::Pin,
    task::{Context, Poll},
};

use futures::future::FusedFuture;
use interleavings_core::{executor::Passage, model::Site, search::CancelPoint};
use interleavings_protocol::hooks::{GateStop, Pick, Reason};
use pin_project::pin_project;

use super::reach::{Gate, with_run};

/// Drops `future` at any of its awaits, as a lost `select!` or a timeout would, and gives `None`.
/// Or lets it finish, and gives `Some`.
///
/// It may be dropped before it starts, while it waits, or when it has been woken and not yet
/// polled. Outside a run, it always finishes.
///
/// ```
/// use interleavings::{maybe_cancel, test, yield_now};
///
/// test(100, 0, async || {
///     let lock = futures::lock::Mutex::new(0);
///     let add = async || {
///         let mut count = lock.lock().await;
///         yield_now().await;
///         *count += 1;
///     };
///     let (finished, ()) = futures::join!(maybe_cancel(add()), add());
///     assert_eq!(*lock.lock().await, if finished.is_some() { 2 } else { 1 });
/// });
/// ```
#[track_caller]
pub fn maybe_cancel<F: Future>(future: F) -> MaybeCancel<F> {
    MaybeCancel { future: Some(future), canceller: Canceller::new(Location::caller()) }
}

/// The future of [`maybe_cancel`].
#[pin_project]
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct MaybeCancel<F> {
    #[pin]
    future: Option<F>,
    canceller: Canceller,
}

/// Chooses, at each await of one future, whether it is dropped there.
#[derive(Debug)]
pub(crate) struct Canceller {
    gate: Gate,
    site: Site,
    /// What was chosen at the future's last await, or `None` before the first poll.
    point: Option<CancelPoint>,
}

impl Canceller {
    fn new(site: Site) -> Self {
        Self { gate: Gate::default(), site, point: None }
    }

    /// One that always lets its future start.
    pub fn once_started(site: Site) -> Self {
        Self { point: Some(CancelPoint::NotHere), ..Self::new(site) }
    }

    /// Polls `future`, or gives `None` if it is to be dropped. `choose` picks a number below the one
    /// that it is given.
    pub fn poll<F: Future>(
        &mut self,
        future: Pin<&mut F>,
        cx: &mut Context<'_>,
        mut choose: impl FnMut(u64) -> u64,
    ) -> Poll<Option<F::Output>> {
        let mut choose_point = |options: usize| CancelPoint::ALL[choose(options as u64) as usize];
        let output = match self.point.unwrap_or_else(|| choose_point(2)) {
            CancelPoint::NotHere => future.poll(cx).map(Some),
            CancelPoint::Waiting | CancelPoint::Woken => Poll::Ready(None),
        };
        if output.is_ready() {
            return output;
        }
        if *self.point.insert(choose_point(CancelPoint::ALL.len())) == CancelPoint::Waiting {
            let stop = GateStop { reason: Reason::Cancel, site: self.site, label: None };
            if self.gate.pass(cx, &stop) == Passage::Outside {
                cx.waker().wake_by_ref();
            }
        }
        Poll::Pending
    }
}

impl<F: Future> Future for MaybeCancel<F> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let future = this.future.as_mut().as_pin_mut();
        let future = future.expect("a `MaybeCancel` was polled after it had finished");
        let site = this.canceller.site;
        let choose = |options| with_run(|run| run.pick(Pick::Cancel, options, site)).unwrap_or(0);
        let output = this.canceller.poll(future, cx, choose);
        if output.is_ready() {
            this.future.set(None);
            this.canceller.gate.release();
        }
        output
    }
}

impl<F: Future> FusedFuture for MaybeCancel<F> {
    fn is_terminated(&self) -> bool {
        self.future.is_none()
    }
}
