//! Wrapped readers and writers are delayed and cut short, and lose nothing.

use std::{future::poll_fn, pin::Pin, task::ready};

use futures::{AsyncReadExt, AsyncWrite, AsyncWriteExt, io::BufWriter};
use interleavings::{async_wrap_stream, maybe_cancel};

use super::{never_fails, outcomes};

const TEXT: &[u8] = b"hello";

#[test]
fn reads_and_writes_move_any_number_of_bytes_but_none() {
    let read = outcomes(async || async_wrap_stream(TEXT).read(&mut [0; 5]).await.unwrap());
    let written = outcomes(async || async_wrap_stream(Vec::new()).write(TEXT).await.unwrap());
    assert!(read.into_iter().eq(1..=5) && written.into_iter().eq(1..=5));
}

#[test]
fn empty_buffers_move_no_bytes_and_do_not_end_the_stream() {
    never_fails(async || {
        let mut reader = async_wrap_stream(TEXT);
        assert_eq!(reader.read(&mut []).await?, 0);
        assert_eq!(async_wrap_stream(Vec::new()).write(&[]).await?, 0);
        reader.read_exact(&mut [0; 5]).await
    });
}

#[test]
fn a_copy_loses_nothing_even_after_a_cancelled_read() {
    never_fails(async || {
        let (mut reader, mut start) = (async_wrap_stream(TEXT), [0; 2]);
        let count = maybe_cancel(reader.read(&mut start)).await.unwrap_or(Ok(0))?;
        let mut writer = BufWriter::with_capacity(2, async_wrap_stream(start[..count].to_vec()));
        futures::io::copy(reader, &mut writer).await?;
        writer.close().await.map(|()| assert_eq!(writer.get_ref().get_ref(), TEXT))
    });
}

/// Codecs and TLS layers close in this way.
#[test]
fn a_close_that_starts_with_a_flush_at_each_poll_finishes() {
    never_fails(async || {
        let mut writer = async_wrap_stream(Vec::new());
        writer.write_all(TEXT).await?;
        poll_fn(|cx| {
            ready!(Pin::new(&mut writer).poll_flush(cx))?;
            ready!(Pin::new(&mut writer).poll_flush(cx))?;
            Pin::new(&mut writer).poll_close(cx)
        })
        .await
    });
}

#[cfg(feature = "tokio")]
mod tokio_traits {
    use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
    use interleavings::{async_wrap_stream, spawn};
    use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, copy_bidirectional, duplex, split};

    use super::{TEXT, never_fails, outcomes};

    #[test]
    fn reads_and_writes_move_any_number_of_bytes_but_none() {
        let read = outcomes(async || async_wrap_stream(TEXT).read(&mut [0; 5]).await.unwrap());
        let written = outcomes(async || async_wrap_stream(Vec::new()).write(TEXT).await.unwrap());
        assert!(read.into_iter().eq(1..=5) && written.into_iter().eq(1..=5));
    }

    #[test]
    fn an_echo_through_a_proxy_and_narrow_pipes_loses_nothing() {
        never_fails(async || {
            let pipe = || <[_; 2]>::from(duplex(2)).map(async_wrap_stream);
            let ([client, mut front], [mut back, server]) = (pipe(), pipe());
            let proxy = async move { copy_bidirectional(&mut front, &mut back).await };
            spawn(FuturesUnordered::from_iter([proxy]).count());
            spawn(async move {
                let (mut reader, mut writer) = split(server);
                copy(&mut reader, &mut writer).await.unwrap();
                writer.shutdown().await.unwrap();
            });
            let (mut reader, mut writer) = split(client);
            spawn(async move { writer.write_all(TEXT).await.and(writer.shutdown().await) });
            let mut echo = Vec::new();
            reader.read_to_end(&mut echo).map(Result::unwrap).await;
            assert_eq!(echo, TEXT);
        });
    }
}
