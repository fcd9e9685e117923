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
    let site = Location::caller();
    MaybeCancel { future: Some(future), gate: Gate::default(), site, point: None }
}

/// The future of [`maybe_cancel`].
#[pin_project]
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct MaybeCancel<F> {
    #[pin]
    future: Option<F>,
    gate: Gate,
    site: Site,
    /// What was chosen at the future's last await, or `None` before the first poll.
    point: Option<CancelPoint>,
}

fn choose_point(options: usize, site: Site) -> CancelPoint {
    let answer = with_run(|run| run.pick(Pick::Cancel, options as u64, site));
    CancelPoint::ALL[answer.unwrap_or(0) as usize]
}

impl<F: Future> Future for MaybeCancel<F> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let future = this.future.as_mut().as_pin_mut();
        let future = future.expect("a `MaybeCancel` was polled after it had finished");
        let point = this.point.unwrap_or_else(|| choose_point(2, this.site));
        let output = match point {
            CancelPoint::NotHere => future.poll(cx).map(Some),
            CancelPoint::Waiting | CancelPoint::Woken => Poll::Ready(None),
        };
        if output.is_ready() {
            this.future.set(None);
            this.gate.release();
            return output;
        }
        let point = this.point.insert(choose_point(CancelPoint::ALL.len(), this.site));
        if *point == CancelPoint::Waiting {
            let stop = GateStop { reason: Reason::Cancel, site: this.site, label: None };
            if this.gate.pass(cx, &stop) == Passage::Outside {
                cx.waker().wake_by_ref();
            }
        }
        Poll::Pending
    }
}

impl<F: Future> FusedFuture for MaybeCancel<F> {
    fn is_terminated(&self) -> bool {
        self.future.is_none()
    }
}
