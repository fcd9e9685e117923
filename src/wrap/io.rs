//! Reads and writes through [`AsyncWrapStream`], which may be cut short.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};

use super::AsyncWrapStream;
use crate::{
    executor::with_run,
    report::{ChoiceKind, Site},
};

/// How many of `length` bytes an operation may move. Never none, which would mean the end.
fn allowance(length: usize, site: Site) -> usize {
    match with_run(|run| run.choose(ChoiceKind::ShortIo, length as u64, site)) {
        None | Some(0) => length,
        Some(short) => short as usize,
    }
}

impl<S: AsyncRead> AsyncRead for AsyncWrapStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let (site, length) = (self.site(), buf.len());
        self.poll_incoming(cx, |inner, cx| inner.poll_read(cx, &mut buf[..allowance(length, site)]))
    }
}

impl<S: AsyncWrite> AsyncWrite for AsyncWrapStream<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let site = self.site();
        self.poll_outgoing(cx, |inner, cx| inner.poll_write(cx, &buf[..allowance(buf.len(), site)]))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, S::poll_flush)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, S::poll_close)
    }
}

#[cfg(feature = "tokio")]
impl<S: tokio::io::AsyncRead> tokio::io::AsyncRead for AsyncWrapStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut tokio::io::ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let site = self.site();
        self.poll_incoming(cx, |inner, cx| {
            let length = allowance(buf.remaining(), site);
            if length == buf.remaining() {
                return inner.poll_read(cx, buf);
            }
            let mut short = tokio::io::ReadBuf::new(buf.initialize_unfilled_to(length));
            let outcome = inner.poll_read(cx, &mut short);
            let filled = short.filled().len();
            buf.advance(filled);
            outcome
        })
    }
}

#[cfg(feature = "tokio")]
impl<S: tokio::io::AsyncWrite> tokio::io::AsyncWrite for AsyncWrapStream<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let site = self.site();
        self.poll_outgoing(cx, |inner, cx| inner.poll_write(cx, &buf[..allowance(buf.len(), site)]))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, S::poll_flush)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_outgoing(cx, S::poll_shutdown)
    }
}
