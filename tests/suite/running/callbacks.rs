//! Wrapped callbacks, and the calls that a run is owed.

use std::{
    cell::{Cell, OnceCell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
};

use futures::FutureExt;
use interleavings::{
    FailureKind, async_callback, async_callback_mut, defer, must_call, settle, spawn, time,
    yield_now,
};

use super::{SECOND, never_fails, outcomes, place};
use crate::support::{assert_contains, explore, only_failure};

#[derive(Clone, Default)]
struct Log(Rc<RefCell<String>>);

impl Log {
    fn writer(&self) -> impl Fn(char) + use<> {
        let log = self.clone();
        move |letter| log.0.borrow_mut().push(letter)
    }

    async fn settled(&self) -> String {
        settle().await;
        self.0.take()
    }
}

#[test]
fn callbacks_come_at_once_or_later_in_any_order() {
    let orders = outcomes(async || {
        let log = Log::default();
        async_callback(log.writer())('a');
        async_callback(log.writer())('b');
        log.writer()('.');
        log.settled().await
    });
    assert_eq!(Vec::from_iter(orders), [".ab", ".ba", "a.b", "ab.", "b.a"]);
}

#[test]
fn deferred_callbacks_come_in_any_order_and_never_at_once() {
    let orders = outcomes(async || {
        let log = Log::default();
        for letter in ['a', 'b', 'c'] {
            let write = log.writer();
            defer(move || write(letter));
        }
        log.writer()('.');
        log.settled().await
    });
    assert!(orders.len() == 6 && orders.iter().all(|order| order.starts_with('.')), "{orders:?}");
}

#[test]
fn calls_through_one_repeatable_callback_keep_their_order() {
    let orders = outcomes(async || {
        let log = Log::default();
        let callback = async_callback_mut(log.writer());
        callback('a');
        callback.clone()('b');
        async_callback(log.writer())('.');
        yield_now().await;
        callback('c');
        log.settled().await
    });
    assert_eq!(Vec::from_iter(orders), [".abc", "a.bc", "ab.c", "abc."]);
}

#[test]
fn a_callback_that_calls_itself_is_deferred() {
    never_fails(async || {
        let (log, itself) = (Log::default(), Rc::new(OnceCell::<Box<dyn Fn(u8)>>::new()));
        let (write, weak) = (log.writer(), Rc::downgrade(&itself));
        let callback = async_callback_mut(move |left: u8| {
            write('(');
            if left > 0 {
                weak.upgrade().unwrap().get().unwrap()(left - 1);
            }
            write(')');
        });
        itself.get_or_init(|| Box::new(callback))(2);
        assert_eq!(log.settled().await, "()()()");
    });
}

#[test]
fn a_repeatable_callback_works_again_after_its_panic_is_caught() {
    let last = Rc::new(Cell::new(0));
    let seen = last.clone();
    let callback = async_callback_mut(move |value| seen.set(12 / value));
    assert!(catch_unwind(AssertUnwindSafe(|| callback(0))).is_err());
    callback(4);
    assert_eq!(last.get(), 3);
}

#[test]
fn an_open_must_call_keeps_the_run_and_its_clock_going() {
    never_fails(async || {
        let done = must_call(|()| assert!(time::elapsed() >= 60 * SECOND));
        spawn(time::sleep(60 * SECOND).map(done));
    });
}

#[test]
fn a_must_call_that_is_never_called_lists_the_callbacks_that_were_not_invoked() {
    let line = line!() + 2;
    let report = explore(async || {
        let done = must_call(|()| {});
        drop(async_callback(done));
        async_callback(|()| {})(());
        drop(async_callback_mut(|()| {}));
    });
    let failure = only_failure(&report);
    assert_eq!((failure.kind(), failure.count()), (FailureKind::NeverCalled, 100));
    for made in [line, line + 1, line + 3] {
        assert_contains(failure.message(), place(made));
    }
    assert!(!failure.message().contains(&place(line + 2)), "{failure}");
}

#[test]
fn a_must_call_held_by_a_stuck_task_is_never_called() {
    let report = explore(async || drop(spawn(std::future::pending().map(must_call(|()| {})))));
    assert_eq!(only_failure(&report).kind(), FailureKind::NeverCalled);
}

#[test]
fn a_second_call_fails_the_run_even_from_a_late_clone() {
    let line = line!() + 2;
    let report = explore(async || {
        let done = must_call(|()| {});
        let again = done.clone();
        done(());
        defer(move || again(()));
    });
    let failure = only_failure(&report);
    assert_eq!((failure.kind(), failure.count()), (FailureKind::CalledTwice, 100));
    assert_contains(failure.message(), place(line));
}
