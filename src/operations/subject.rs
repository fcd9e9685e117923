//! The code that calls are made on, with its types put out of sight.

use std::{future::poll_fn, sync::Arc};

use futures::{FutureExt, future::LocalBoxFuture};

use super::operation::{Call, Value};
use crate::wrap::reach::as_user;

/// Makes states. It is the code under test, or a model of that.
pub(super) trait Subject {
    fn new_instance(&self) -> LocalBoxFuture<'_, Arc<dyn Instance>>;
}

/// One state, and the operations on it.
pub(super) trait Instance: Send + Sync {
    /// The future need not be `Send`, so the thread that is to poll it must make it.
    fn call(&self, call: Call) -> LocalBoxFuture<'_, Box<dyn Value>>;
}

/// One operation on an `S`, which takes its argument by index.
pub(super) trait Method<S>: Send + Sync {
    fn call<'a>(&'a self, state: &'a S, argument: usize) -> LocalBoxFuture<'a, Box<dyn Value>>;
}

pub(super) struct Listed<A, F> {
    pub arguments: Vec<A>,
    pub function: F,
}

impl<S, A, R, F> Method<S> for Listed<A, F>
where
    A: Clone + Send + Sync,
    R: Value,
    F: AsyncFn(&S, A) -> R + Send + Sync,
{
    fn call<'a>(&'a self, state: &'a S, argument: usize) -> LocalBoxFuture<'a, Box<dyn Value>> {
        Box::pin(async move {
            Box::new((self.function)(state, self.arguments[argument].clone()).await) as _
        })
    }
}

/// An `AsyncFn` as an object.
trait Constructor<S> {
    fn call(&self) -> LocalBoxFuture<'_, S>;
}

impl<S, F: AsyncFn() -> S> Constructor<S> for F {
    fn call(&self) -> LocalBoxFuture<'_, S> {
        Box::pin(async move { self().await })
    }
}

/// A way to make an `S`, and the operations on one.
pub(super) struct Implementation<'a, S> {
    constructor: Box<dyn Constructor<S> + 'a>,
    pub methods: Vec<Arc<dyn Method<S>>>,
}

impl<'a, S> Implementation<'a, S> {
    pub fn new(constructor: impl AsyncFn() -> S + 'a) -> Self {
        Self { constructor: Box::new(constructor), methods: Vec::new() }
    }
}

impl<S: Send + Sync + 'static> Subject for Implementation<'_, S> {
    fn new_instance(&self) -> LocalBoxFuture<'_, Arc<dyn Instance>> {
        async {
            let mut making = self.constructor.call();
            let state = poll_fn(|cx| as_user(|| making.poll_unpin(cx))).await;
            Arc::new(State { state, methods: self.methods.clone() }) as _
        }
        .boxed_local()
    }
}

struct State<S> {
    state: S,
    methods: Vec<Arc<dyn Method<S>>>,
}

impl<S: Send + Sync> Instance for State<S> {
    fn call(&self, call: Call) -> LocalBoxFuture<'_, Box<dyn Value>> {
        self.methods[call.operation].call(&self.state, call.argument)
    }
}
