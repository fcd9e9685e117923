//! Reads and writes through [`AsyncWrapStream`], which may be cut short.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};

use super::{AsyncWrapStream, direction::Request};

impl<S: AsyncRead> AsyncRead for AsyncWrapStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_short_read(cx, buf.len(), |inner, cx, most| inner.poll_read(cx, &mut buf[..most]))
    }
}

impl<S: AsyncWrite> AsyncWrite for AsyncWrapStream<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_short_write(cx, buf, S::poll_write)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, Request::Flush, S::poll_flush)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, Request::Close, S::poll_close)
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

#[cfg(feature = "tokio")]
impl<S: tokio::io::AsyncWrite> tokio::io::AsyncWrite for AsyncWrapStream<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_short_write(cx, buf, S::poll_write)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, Request::Flush, S::poll_flush)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, Request::Close, S::poll_shutdown)
    }
}
