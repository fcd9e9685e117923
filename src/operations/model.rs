//! A second, simpler implementation, as the judge.

use std::{
    future::poll_fn,
    mem,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use interleavings_core::sync::lock;

use super::{
    operation::Value,
    subject::{Implementation, Listed},
};

/// Marks an [`Operations`](crate::Operations) whose judge is a model of type `M`.
///
/// See [`Operations::with_model`](crate::Operations::with_model).
pub struct Model<'a, M>(pub(super) Implementation<'a, Mutex<Waitable<M>>>);

/// A model, and the calls that wait for it to change.
pub(super) struct Waitable<M> {
    model: M,
    waiting: Vec<Waker>,
}

impl<'a, M: Send + 'static> Model<'a, M> {
    pub(super) fn new(new_model: impl Fn() -> M + 'a) -> Self {
        let waitable = move || Waitable { model: new_model(), waiting: Vec::new() };
        Self(Implementation::new(async move || Mutex::new(waitable())))
    }

    /// Adds an operation. A call that gives `Pending` is made again whenever another has returned.
    pub(super) fn add<A: Clone + Send + Sync + 'static, R: Value>(
        &mut self,
        arguments: Vec<A>,
        step: impl Fn(&mut M, A) -> Poll<R> + Send + Sync + 'static,
    ) {
        let function = async move |state: &Mutex<Waitable<M>>, argument: A| {
            let result = poll_fn(|cx| {
                let state = &mut *lock(state);
                let result = step(&mut state.model, argument.clone());
                state.waiting.extend(result.is_pending().then(|| cx.waker().clone()));
                result
            });
            let result = result.await;
            let waiting = mem::take(&mut lock(state).waiting);
            waiting.into_iter().for_each(Waker::wake);
            result
        };
        self.0.methods.push(Arc::new(Listed { arguments, function }));
    }
}
