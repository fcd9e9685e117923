//! Outside a run, the wrappers pass straight through, and what needs a run says so.

use std::{cell::Cell, panic::catch_unwind, pin::pin, rc::Rc};

use futures::{AsyncReadExt, FutureExt, SinkExt, StreamExt, executor::block_on, stream};
use interleavings::{
    async_callback, async_callback_mut, async_wrap, async_wrap_stream, choose, defer, maybe_cancel,
    must_call, rng, settle, spawn, time, yield_now,
};

use super::SECOND;
use crate::support::{assert_contains, explore};

#[test]
fn futures_streams_and_io_pass_straight_through() {
    // A run that has ended on this thread must leave nothing behind.
    explore(yield_now);
    assert_eq!(async_wrap(async { 7 }).named("call").now_or_never(), Some(7));
    assert_eq!(maybe_cancel(async { 7 }).now_or_never(), Some(Some(7)));
    assert_eq!(async_wrap_stream(stream::iter(0..3)).count().now_or_never(), Some(3));
    assert_eq!(async_wrap_stream(Vec::new()).send(7).now_or_never(), Some(Ok(())));
    let read = async_wrap_stream(&[1; 9][..]).read(&mut [0; 9]).now_or_never();
    assert_eq!(read.unwrap().unwrap(), 9);
}

#[test]
fn a_yield_still_yields() {
    let mut pause = pin!(yield_now());
    assert_eq!((pause.as_mut().now_or_never(), pause.now_or_never()), (None, Some(())));
    assert_eq!(block_on(maybe_cancel(async_wrap(yield_now().then(|()| settle())))), Some(()));
}

#[test]
fn callbacks_are_called_at_once() {
    let sum = Rc::new(Cell::new(0));
    let adder = || {
        let sum = sum.clone();
        move |amount| sum.set(sum.get() + amount)
    };
    async_callback(adder())(1);
    [2, 4].into_iter().for_each(async_callback_mut(adder()));
    must_call(adder())(8);
    assert_eq!(sum.get(), 15);
}

#[test]
#[should_panic = "called twice"]
fn a_second_must_call_panics() {
    [(), ()].into_iter().for_each(must_call(|()| {}));
}

#[test]
fn what_needs_a_run_panics_and_says_so() {
    let uses: [(&str, fn()); 7] = [
        ("spawn", || drop(spawn(async {}))),
        ("defer", || defer(|| {})),
        ("choose", || _ = choose(2)),
        ("rng", || _ = rng()),
        ("time::sleep", || drop(time::sleep(SECOND))),
        ("time::timeout", || drop(time::timeout(SECOND, async {}))),
        ("time::elapsed", || _ = time::elapsed()),
    ];
    for (name, call) in uses {
        let message = catch_unwind(call).unwrap_err().downcast::<String>().unwrap();
        assert_contains(message, format!("`interleavings::{name}` was used outside a run"));
    }
}
