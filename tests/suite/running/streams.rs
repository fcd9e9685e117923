//! Wrapped streams and sinks are delayed, and lose nothing.

use std::{future::poll_fn, task::Poll};

use futures::{
    FutureExt, SinkExt, Stream, StreamExt,
    channel::mpsc,
    join,
    stream::{self, FusedStream},
};
use interleavings::{async_wrap_stream, maybe_cancel, settle, spawn};

use super::{never_fails, outcomes};

#[test]
fn two_streams_merge_in_every_order() {
    let orders = outcomes(async || {
        let wrapped = |items: [u8; 2]| async_wrap_stream(stream::iter(items));
        stream::select(wrapped([1, 3]), wrapped([2, 4])).collect::<Vec<_>>().await
    });
    assert_eq!(orders.len(), 6);
}

#[test]
fn items_that_arrive_together_come_in_either_order() {
    let firsts = outcomes(async || {
        let [(left, from_left), (right, from_right)] = [(); 2].map(|()| mpsc::unbounded());
        let mut merged = stream::select_all([from_left, from_right].map(async_wrap_stream));
        let send = settle().map(|()| [left.unbounded_send(1), right.unbounded_send(2)]);
        join!(merged.next(), send).0
    });
    assert_eq!(firsts, [Some(1), Some(2)].into());
}

#[test]
fn two_sinks_send_in_every_order() {
    let orders = outcomes(async || {
        let (sender, receiver) = mpsc::unbounded();
        let send =
            |sender, items: [u8; 2]| stream::iter(items).map(Ok).forward(async_wrap_stream(sender));
        let feed = async |items: [u8; 2]| {
            let mut sink = async_wrap_stream(sender.clone());
            for item in items {
                sink.feed(item).await.unwrap();
            }
        };
        let (sent, ()) = join!(send(sender.clone(), [1, 3]), feed([2, 4]));
        sent.unwrap();
        receiver.take(4).collect::<Vec<_>>().await
    });
    assert_eq!(orders.len(), 6);
}

#[test]
fn cancelling_and_unwrapping_lose_no_item() {
    never_fails(async || {
        let mut items = async_wrap_stream(stream::iter(0..4).fuse()).named("items");
        assert_eq!((items.size_hint(), items.is_terminated()), ((4, Some(4)), false));
        let mut seen = Vec::from_iter(maybe_cancel(items.next()).await.flatten());
        seen.extend(items.next().now_or_never().flatten());
        seen.extend(items.get_mut().next().await);
        assert_eq!(items.get_ref().size_hint().0, 4 - seen.len());
        seen.extend(items.into_inner().collect::<Vec<_>>().await);
        assert_eq!(seen, [0, 1, 2, 3]);
    });
}

#[test]
fn adapters_that_ask_a_sink_the_same_thing_at_each_poll_finish() {
    never_fails(async || {
        let [(left, from_left), (right, from_right)] = [(); 2].map(|()| mpsc::channel(0));
        let sink = async_wrap_stream(left).buffer(1).fanout(async_wrap_stream(right));
        spawn(stream::iter(0..3).map(Ok).forward(sink));
        let received = join!(from_left.collect::<Vec<_>>(), from_right.collect::<Vec<_>>());
        assert_eq!(received, (vec![0, 1, 2], vec![0, 1, 2]));
    });
}

#[test]
fn streams_that_have_ended_can_be_seen_to_have_ended_together() {
    never_fails(async || {
        let mut streams = [(); 3].map(|()| async_wrap_stream(stream::empty::<()>()));
        poll_fn(|cx| {
            let ended = streams.iter_mut().map(|stream| stream.poll_next_unpin(cx));
            if ended.filter(Poll::is_ready).count() == 3 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    });
}
