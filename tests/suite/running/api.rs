//! The shape of the public types. Most of this is checked by compiling it.

use std::{cell::Cell, fmt::Debug, future::Ready, hash::Hash, rc::Rc, str::FromStr};

use futures::{Sink, Stream, channel::mpsc, future::FusedFuture, stream::FusedStream};
// No name may be ambiguous between these.
use interleavings::*;
use proptest::prelude::*;

use crate::support::assert_contains;

#[test]
fn public_types_have_the_usual_traits() {
    fn error<T: std::error::Error + Send + Sync + 'static>() {}
    fn data<T: Clone + Debug + Send + Sync + 'static>() {}
    fn flag<T: Copy + Debug + Eq + Hash + Send + Sync>() {}
    fn future<T: Future + Debug + Send + Sync + Unpin>() {}
    fn has_default<T: Default>() {}
    fn stream<T: Stream + FusedStream + Debug + Send + Unpin>() {}
    fn sink<T: Sink<u8> + Send + Unpin>() {}
    fn fused<T: FusedFuture>() {}

    error::<Error>();
    error::<JoinError>();
    error::<time::Elapsed>();
    error::<<Schedule as FromStr>::Err>();
    data::<Harness>();
    data::<Report>();
    data::<Failure>();
    data::<Schedule>();
    data::<Race>();
    data::<Spawner>();
    data::<TestRng>();
    flag::<Search>();
    flag::<Isolation>();
    flag::<FailureKind>();
    has_default::<Harness>();
    has_default::<Search>();
    has_default::<Isolation>();
    future::<AsyncWrap<Ready<u8>>>();
    future::<MaybeCancel<Ready<u8>>>();
    future::<JoinHandle<Cell<u8>>>();
    future::<YieldNow>();
    future::<Settle>();
    future::<time::Sleep>();
    future::<time::Timeout<Ready<u8>>>();
    stream::<AsyncWrapStream<mpsc::Receiver<u8>>>();
    sink::<AsyncWrapStream<mpsc::Sender<u8>>>();
    fused::<AsyncWrap<Ready<u8>>>();
    assert_contains(format!("{:?}", async_wrap(async {}).named("load")), "load");
}

#[test]
fn what_a_run_hands_out_is_send_when_its_contents_are() {
    fn send<T: Send>(value: T) -> T {
        value
    }
    test(1, 0, async || {
        send(async_callback(|()| {}))(());
        send(async_callback_mut(|()| {}))(());
        send(must_call(|()| {}))(());
        send(async_wrap(async { Cell::new(0) })).await;
        send(maybe_cancel(async {})).await;
        let not_send = Rc::new(7);
        assert_eq!(send(spawn(async move { *not_send })).await.unwrap(), 7);
    });
}

#[test]
fn test_data_works_with_and_without_the_traits_of_rand() {
    let draws = super::outcomes(async || {
        let (first, second) = (rng().next_u64(), rng().next_u64());
        assert_ne!(first, second, "there is one stream, and it moves on");
        (rand::RngExt::random_range(&mut rng(), 0..2), rng().below(2), choose(3))
    });
    assert_eq!(draws.len(), 12);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_glob_import_sits_beside_proptest_and_tokio(value in any::<u8>()) {
        test(1, 0, async || {
            let (sender, receiver) = tokio::sync::oneshot::channel();
            let (sent, received) = tokio::join!(async_wrap(async { sender.send(value) }), receiver);
            prop_assert_eq!((sent, received), (Ok(()), Ok(value)));
            Ok(())
        });
    }
}
