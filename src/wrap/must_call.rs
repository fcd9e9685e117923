//! A callback that has to be called exactly once.

use std::{
    panic::Location,
    sync::{Arc, Mutex},
};

use interleavings_core::{
    executor::{in_run, with_run},
    model::{FailureKind, Fault, Place},
    sync::lock,
};

/// Wraps a callback that must be called exactly once in this run.
///
/// The run fails with [`CalledTwice`](FailureKind::CalledTwice) at a second call. Until the first,
/// the run and its clock keep going, even after the body has returned. If the call never comes,
/// the run fails with [`NeverCalled`](FailureKind::NeverCalled), and the report lists the wrapped
/// callbacks that were never invoked.
///
/// Outside a run, the first call passes through and a second panics.
///
/// ```
/// use interleavings::{defer, must_call, test};
///
/// test(1, 0, async || {
///     let done = must_call(|sum| assert_eq!(sum, 3));
///     defer(move || done(1 + 2));
/// });
/// ```
#[track_caller]
pub fn must_call<A>(f: impl FnOnce(A)) -> impl Fn(A) + Clone {
    let site = Location::caller();
    let calls = with_run(|run| run.add_must_call(site));
    let uncalled = Arc::new(Mutex::new(Some(f)));
    move |argument| {
        calls.iter().for_each(|calls| calls.record(in_run()));
        let first = lock(&uncalled).take();
        if let Some(f) = first {
            return f(argument);
        }
        let place = Place::from(site);
        let message = format!("the `must_call` callback made at {place} was called twice");
        let fault = Fault::at(FailureKind::CalledTwice, [place], message.clone());
        assert!(with_run(|run| run.fail(fault)).is_some(), "{message}");
    }
}
