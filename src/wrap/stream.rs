//! Makes a stream or a sink behave like a remote one.

use std::{
    panic::Location,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{Sink, Stream, stream::FusedStream};
use pin_project::pin_project;

use crate::{
    executor::{Gate, Passage, Stop, Wait},
    report::{Action, Site},
};

/// Delays each operation of a `Stream`, `Sink`, `AsyncRead` or `AsyncWrite`, and cuts some reads
/// and writes short. With the `tokio` feature, that includes tokio's I/O traits.
///
/// Only requests are delayed. The wrapper never holds an item or a byte, so nothing is lost when
/// an operation is cancelled or the wrapper is dropped. Outside a run, it passes straight through.
///
/// ```
/// use futures::{StreamExt, stream};
/// use interleavings::{async_wrap_stream, test};
///
/// test(100, 0, async || {
///     let odd = async_wrap_stream(stream::iter([1, 3]));
///     let even = async_wrap_stream(stream::iter([2, 4]));
///     let merged: Vec<_> = stream::select(odd, even).collect().await;
///     assert_eq!(merged.iter().sum::<i32>(), 10); // in any of six orders
/// });
/// ```
#[track_caller]
pub fn async_wrap_stream<S>(stream: S) -> AsyncWrapStream<S> {
    let site = Location::caller();
    let direction = || Direction { gate: Gate::default(), site, label: None };
    AsyncWrapStream { inner: stream, incoming: direction(), outgoing: direction() }
}

/// The wrapper of [`async_wrap_stream`].
#[pin_project(project = Projection)]
#[derive(Debug)]
#[must_use = "streams do nothing unless they are polled"]
pub struct AsyncWrapStream<S> {
    #[pin]
    inner: S,
    incoming: Direction,
    outgoing: Direction,
}

/// Reading and writing can be pending at once, in different tasks, so each has a gate.
#[derive(Debug)]
struct Direction {
    gate: Gate,
    site: Site,
    label: Option<String>,
}

impl Direction {
    fn poll<T>(
        &mut self,
        cx: &mut Context<'_>,
        operation: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let stop = Stop::new(Action::Request, Wait::Remote, self.site);
        if self.gate.pass(cx, &Stop { label: self.label.as_deref(), ..stop }) == Passage::Held {
            return Poll::Pending;
        }
        let output = ready!(self.gate.poll_behind(cx, operation));
        self.gate.release();
        Poll::Ready(output)
    }
}

impl<S> AsyncWrapStream<S> {
    /// Labels this stream's steps in reports.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.incoming.label = Some(name.into());
        self.outgoing.label.clone_from(&self.incoming.label);
        self
    }

    /// The wrapped stream.
    pub fn get_ref(&self) -> &S {
        &self.inner
    }

    /// The wrapped stream. What is done through this is not delayed.
    pub fn get_mut(&mut self) -> &mut S {
        &mut self.inner
    }

    /// Takes the wrapper off. The stream still has everything that has not been delivered.
    pub fn into_inner(self) -> S {
        self.inner
    }

    pub(super) fn site(&self) -> Site {
        self.incoming.site
    }

    pub(super) fn poll_incoming<T>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        operation: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let Projection { inner, incoming, .. } = self.project();
        incoming.poll(cx, |cx| operation(inner, cx))
    }

    pub(super) fn poll_outgoing<T>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        operation: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let Projection { inner, outgoing, .. } = self.project();
        outgoing.poll(cx, |cx| operation(inner, cx))
    }
}

impl<S: Stream> Stream for AsyncWrapStream<S> {
    type Item = S::Item;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.poll_incoming(cx, S::poll_next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner.size_hint()
    }
}

impl<S: FusedStream> FusedStream for AsyncWrapStream<S> {
    fn is_terminated(&self) -> bool {
        self.inner.is_terminated()
    }
}

impl<S: Sink<T>, T> Sink<T> for AsyncWrapStream<S> {
    type Error = S::Error;

    fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.poll_outgoing(cx, S::poll_ready)
    }

    fn start_send(self: Pin<&mut Self>, item: T) -> Result<(), S::Error> {
        self.project().inner.start_send(item)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.poll_outgoing(cx, S::poll_flush)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.poll_outgoing(cx, S::poll_close)
    }
}
