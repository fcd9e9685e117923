//! Makes a run inside a call of the test function.
//!
//! Other attributes put code around tokio's runtime, such as a tracing span or a fixture. So each
//! run calls the whole function. Where that would start a runtime, it makes the run instead, with
//! the function's future as its body.

use std::{any::Any, panic};

use futures::{FutureExt, future::LocalBoxFuture};

use super::{
    output::Output,
    stage::{Abandoned, Hosting, lend_run, take_future},
};
use crate::{
    executor::{Body, RunResult, TokioTest, panic_message},
    model::{FailureKind, Fault, Site},
};

const ESCAPED: &str = "an attribute starts its runtime elsewhere, or more than once";

/// One `#[tokio::test]`.
pub struct Test<R> {
    /// All of it. Outside a run, it is the test as it would be without the command.
    pub function: fn() -> R,
    /// What can be done with the function's value.
    pub output: Output<R>,
    /// The arguments of its attribute.
    pub tokio: TokioTest,
    /// What the message of its panic must contain, if it has `#[should_panic]`.
    pub should_panic: Option<&'static str>,
    /// The line of its name.
    pub site: Site,
}

impl<R> Test<R> {
    /// Whether libtest would pass a test that ended in this panic.
    pub(super) fn expects(&self, payload: &(dyn Any + Send)) -> bool {
        let is_text = payload.is::<String>() || payload.is::<&str>();
        self.should_panic.is_some_and(|expected| {
            expected.is_empty() || is_text && panic_message(payload).contains(expected)
        })
    }

    /// Calls the function, and judges how it ends as libtest would.
    fn call(&self) -> Option<Fault> {
        match panic::catch_unwind(|| (self.output.judge)((self.function)())) {
            Ok(_) if self.should_panic.is_some() => {
                Some(Fault::error("the test did not panic as expected".to_owned()))
            }
            Ok(verdict) => verdict.err().map(Fault::error),
            Err(payload) if !payload.is::<Abandoned>() && self.expects(&*payload) => None,
            Err(payload) => {
                let mut fault =
                    Fault::at(FailureKind::Panic, [self.site.into()], panic_message(&*payload));
                let note = |expected| format!("the test expects a panic that says {expected:?}");
                fault.notes.extend(self.should_panic.map(note));
                Some(fault)
            }
        }
    }
}

impl<R> Body for Test<R> {
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>> {
        take_future().map(Ok).boxed_local()
    }

    fn surround(&self, run: &mut dyn FnMut() -> RunResult) -> RunResult {
        let (mut result, mut fault) = (None, None);
        let should_panic = self.should_panic.is_some();
        let hosting = lend_run(|| result = Some(run()), should_panic, || fault = self.call());
        let mut result = result.unwrap_or_else(RunResult::empty);
        let fault = match hosting {
            Hosting::Once => fault,
            Hosting::Escaped => fault.or_else(|| Some(Fault::error(ESCAPED.to_owned()))),
            Hosting::GaveUp => None,
        };
        result.fault = result.fault.or(fault.filter(|_| !result.is_discarded).map(Box::new));
        result
    }
}
