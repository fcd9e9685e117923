//! When the operations of an [`AsyncWrapStream`](super::AsyncWrapStream) are delayed or cut short.
//!
//! An operation that has had its delay is not delayed again until data has moved. Callers rely on
//! that: a `poll_close` that starts with `poll_flush` each time would otherwise never get past it.

use std::task::{Context, Poll, ready};

use interleavings_core::{executor::Passage, model::Site};
use interleavings_protocol::hooks::{GateStop, Pick};

use super::reach::{Gate, with_run};

/// The gate of a stream's items and of its reads.
#[derive(Debug, Default)]
pub(super) struct Incoming {
    gate: Gate,
    is_at_end: bool,
}

impl Incoming {
    pub fn poll<T>(
        &mut self,
        cx: &mut Context<'_>,
        stop: &GateStop<'_>,
        operation: impl FnOnce(&mut Context<'_>) -> Poll<T>,
        is_end: impl FnOnce(&T) -> bool,
    ) -> Poll<T> {
        if !self.is_at_end && self.gate.pass(cx, stop) == Passage::Held {
            return Poll::Pending;
        }
        let output = ready!(self.gate.poll_behind(cx, operation));
        self.gate.release();
        self.is_at_end = is_end(&output);
        Poll::Ready(output)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Request {
    /// A sink's `poll_ready`, or a write.
    Send,
    Flush,
    Close,
}

/// The gate of sends, flushes and closes. A writer may keep one waker for them all, so it is given
/// the caller's own.
#[derive(Debug, Default)]
pub(super) struct Outgoing {
    gate: Gate,
    /// For each [`Request`], whether it has had its delay since data last moved.
    is_admitted: [bool; 3],
}

impl Outgoing {
    pub fn admit(&mut self, cx: &Context<'_>, stop: &GateStop<'_>, request: Request) -> Poll<()> {
        let is_admitted = &mut self.is_admitted[request as usize];
        *is_admitted = *is_admitted || self.gate.pass_and_release(cx, stop) != Passage::Held;
        if *is_admitted { Poll::Ready(()) } else { Poll::Pending }
    }

    pub fn note_sent(&mut self) {
        self.is_admitted = Default::default();
    }
}

/// How many bytes the operation under way may move. It is chosen once, however often that is polled.
#[derive(Default)]
pub(super) struct Allowance(Option<usize>);

impl Allowance {
    pub fn spend<T>(
        &mut self,
        wanted: usize,
        site: Site,
        operation: impl FnOnce(usize) -> Poll<T>,
    ) -> Poll<T> {
        let most = *self.0.get_or_insert_with(|| {
            match with_run(|run| run.pick(Pick::ShortIo, wanted as u64, site)) {
                // The answer 0 cuts nothing, since a count of no bytes would mean the end.
                None | Some(0) => usize::MAX,
                Some(short) => short as usize,
            }
        });
        let outcome = operation(wanted.min(most));
        self.0.take_if(|_| outcome.is_ready());
        outcome
    }
}
