//! A callback that has to be called exactly once.

use std::{
    panic::Location,
    sync::{Arc, Mutex},
};

use interleavings_core::{model::Place, sync::lock};

use super::reach::with_run;

/// Wraps a callback that must be called exactly once in this run.
///
/// The run fails with [`CalledTwice`](crate::FailureKind::CalledTwice) at a second call. Until the first,
/// the run and its clock keep going, even after the body has returned. If the call never comes,
/// the run fails with [`NeverCalled`](crate::FailureKind::NeverCalled), and the report lists the wrapped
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
    let note_call = with_run(|run| run.expect_call(site)).map(Arc::new);
    let uncalled = Arc::new(Mutex::new(Some(f)));
    move |argument| {
        note_call.iter().for_each(|note_call| note_call());
        let first = lock(&uncalled).take();
        if let Some(f) = first {
            return f(argument);
        }
        let place = Place::from(site);
        let message = format!("the `must_call` callback made at {place} was called twice");
        assert!(with_run(|run| run.fail_as_called_twice(&message, site)).is_some(), "{message}");
    }
}
