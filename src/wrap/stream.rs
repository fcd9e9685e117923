//! Makes a stream, sink, reader or writer behave like a remote one.

use std::{
    fmt, io,
    panic::Location,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite, Sink, Stream, stream::FusedStream};
use interleavings_core::model::Site;
use interleavings_protocol::hooks::{GateStop, Reason};
use pin_project::pin_project;

use super::direction::{Allowance, Incoming, Outgoing, Request};

/// Delays each operation of a `Stream`, `Sink`, `AsyncRead` or `AsyncWrite`, and cuts some reads
/// and writes short. With the `tokio` feature, that includes tokio's I/O traits.
///
/// Only requests are delayed. The wrapper never holds an item or a byte, so nothing is lost when
/// an operation is cancelled or the wrapper is dropped. As with a socket, a writer that was ready
/// or flushed stays so until more is sent. Outside a run, it passes straight through.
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
    AsyncWrapStream {
        inner: stream,
        origin: Origin { site: Location::caller(), label: None },
        incoming: Incoming::default(),
        outgoing: Outgoing::default(),
        may_read: Allowance::default(),
        may_write: Allowance::default(),
    }
}

/// The wrapper of [`async_wrap_stream`].
#[pin_project]
#[must_use = "streams do nothing unless they are polled"]
pub struct AsyncWrapStream<S> {
    #[pin]
    inner: S,
    origin: Origin,
    // Reading and writing can be pending at once, in different tasks, so they share nothing.
    incoming: Incoming,
    outgoing: Outgoing,
    may_read: Allowance,
    may_write: Allowance,
}

struct Origin {
    site: Site,
    label: Option<String>,
}

impl Origin {
    fn stop(&self) -> GateStop<'_> {
        GateStop { reason: Reason::Request, site: self.site, label: self.label.as_deref() }
    }
}

impl<S> AsyncWrapStream<S> {
    /// Labels this stream's steps in reports.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.origin.label = Some(name.into());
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

    /// `read` is told how many of the `wanted` bytes it may move, and says how many it did.
    fn poll_short_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        wanted: usize,
        read: impl FnOnce(Pin<&mut S>, &mut Context<'_>, usize) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        let this = self.project();
        let read = |cx: &mut Context<'_>| {
            this.may_read.spend(wanted, this.origin.site, |allowed| read(this.inner, cx, allowed))
        };
        this.incoming.poll(cx, &this.origin.stop(), read, |count| matches!(count, Ok(0)))
    }

    fn poll_outgoing<T>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        request: Request,
        operation: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let this = self.project();
        ready!(this.outgoing.admit(cx, &this.origin.stop(), request));
        operation(this.inner, cx)
    }
}

impl<S: fmt::Debug> fmt::Debug for AsyncWrapStream<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncWrapStream")
            .field("inner", &self.inner)
            .field("name", &self.origin.label)
            .finish_non_exhaustive()
    }
}

impl<S: Stream> Stream for AsyncWrapStream<S> {
    type Item = S::Item;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        let this = self.project();
        this.incoming.poll(cx, &this.origin.stop(), |cx| this.inner.poll_next(cx), Option::is_none)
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
        self.poll_outgoing(cx, Request::Send, S::poll_ready)
    }

    fn start_send(self: Pin<&mut Self>, item: T) -> Result<(), S::Error> {
        let this = self.project();
        this.outgoing.note_sent();
        this.inner.start_send(item)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.poll_outgoing(cx, Request::Flush, S::poll_flush)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.poll_outgoing(cx, Request::Close, S::poll_close)
    }
}

impl<S: AsyncRead> AsyncRead for AsyncWrapStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_short_read(cx, buf.len(), |inner, cx, most| inner.poll_read(cx, &mut buf[..most]))
    }
}

#[cfg(feature = "tokio")]
impl<S: tokio::io::AsyncRead> tokio::io::AsyncRead for AsyncWrapStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut tokio::io::ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = self.poll_short_read(cx, buf.remaining(), |inner, cx, most| {
            let mut short = tokio::io::ReadBuf::new(buf.initialize_unfilled_to(most));
            inner.poll_read(cx, &mut short).map_ok(|()| short.filled().len())
        });
        read.map_ok(|count| buf.advance(count))
    }
}

/// The traits of futures and of tokio differ only in what they call closing.
macro_rules! impl_async_write {
    ($write:path, $poll_close:ident) => {
        impl<S: $write> $write for AsyncWrapStream<S> {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                let this = self.project();
                ready!(this.outgoing.admit(cx, &this.origin.stop(), Request::Send));
                let write = |most| this.inner.poll_write(cx, &buf[..most]);
                let count = ready!(this.may_write.spend(buf.len(), this.origin.site, write));
                if !matches!(count, Ok(0)) {
                    this.outgoing.note_sent();
                }
                Poll::Ready(count)
            }

            fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_outgoing(cx, Request::Flush, S::poll_flush)
            }

            fn $poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_outgoing(cx, Request::Close, S::$poll_close)
            }
        }
    };
}

impl_async_write!(AsyncWrite, poll_close);
#[cfg(feature = "tokio")]
impl_async_write!(tokio::io::AsyncWrite, poll_shutdown);
