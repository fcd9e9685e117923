//! Makes a run inside a call of the test function.
//!
//! Other attributes put code around tokio's runtime, such as a tracing span or a fixture. So each
//! run calls the whole function, on the run's own thread. Where that would start a runtime, it
//! calls [`block_on`], which makes the run with the function's future as its body.

#![expect(unsafe_code)]

use std::{
    any::Any,
    cell::Cell,
    mem,
    panic::{self, AssertUnwindSafe},
};

use futures::{FutureExt, future::LocalBoxFuture};

use super::output::Output;
use crate::{
    executor::{Body, RunResult, TokioTest, panic_message},
    model::{FailureKind, Fault, Site},
};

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

/// Unwinds the test function when the run has ended before its future did.
struct Abandoned;

/// How far this thread has come with its run.
#[derive(Default)]
enum Stage {
    #[default]
    Outside,
    Waiting {
        make_run: &'static mut dyn FnMut(),
        should_panic: bool,
    },
    Made,
    /// The function went on to start a runtime of its own.
    Escaped,
}

thread_local! {
    static STAGE: Cell<Stage> = const { Cell::new(Stage::Outside) };
    static FUTURE: Cell<Option<LocalBoxFuture<'static, ()>>> = const { Cell::new(None) };
}

/// Empties a thread-local that holds a borrowed value, even on a panic.
struct OnExit(fn());

impl Drop for OnExit {
    fn drop(&mut self) {
        self.0();
    }
}

/// Whether a run is waiting for the test's future.
pub fn is_hosted() -> bool {
    let stage = match STAGE.take() {
        Stage::Made => Stage::Escaped,
        stage => stage,
    };
    let is_waiting = matches!(stage, Stage::Waiting { .. });
    STAGE.set(stage);
    is_waiting
}

/// Makes the run that is waiting, in place of tokio's `block_on`.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let (future, mut output) = (Box::pin(future), None);
    make_run(Box::pin(async { output = Some(future.await) }));
    output.unwrap_or_else(|| panic::resume_unwind(Box::new(Abandoned)))
}

fn make_run(future: LocalBoxFuture<'_, ()>) {
    let Stage::Waiting { make_run, should_panic } = STAGE.replace(Stage::Made) else {
        unreachable!("the expansion asks `is_hosted` first");
    };
    let mut caught = None;
    // A panic that is expected must not fail the run, and goes on its way afterwards.
    let future = match should_panic {
        true => {
            async { caught = AssertUnwindSafe(future).catch_unwind().await.err() }.boxed_local()
        }
        false => future,
    };
    {
        let _clear = OnExit(|| drop(FUTURE.take()));
        // SAFETY: a run never outlives its call, so the future is dropped or leaked by the end of
        // this block, and nothing uses it after its borrows end.
        FUTURE.set(Some(unsafe {
            mem::transmute::<LocalBoxFuture<'_, ()>, LocalBoxFuture<'static, ()>>(future)
        }));
        make_run();
    }
    if let Some(payload) = caught {
        panic::resume_unwind(payload);
    }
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
        FUTURE.take().expect("a run starts only in `block_on`").map(Ok).boxed_local()
    }

    fn surround(&self, run: &mut dyn FnMut() -> RunResult) -> RunResult {
        let mut result = None;
        let (fault, is_hosted_once) = {
            let make_run: &mut dyn FnMut() = &mut || result = Some(run());
            let _clear = OnExit(|| STAGE.set(Stage::Outside));
            // SAFETY: the thread-local gives the reference up by the end of this block.
            let make_run =
                unsafe { mem::transmute::<&mut dyn FnMut(), &'static mut dyn FnMut()>(make_run) };
            STAGE.set(Stage::Waiting { make_run, should_panic: self.should_panic.is_some() });
            (self.call(), matches!(STAGE.take(), Stage::Made))
        };
        let mut result =
            result.unwrap_or(RunResult { trace: Some(Box::default()), ..RunResult::default() });
        let escape = (!is_hosted_once).then(|| {
            let problem = "an attribute starts its runtime on another thread, or more than once";
            Fault::error(problem.to_owned())
        });
        let fault = fault.or(escape).filter(|_| !result.is_discarded);
        result.fault = result.fault.or(fault.map(Box::new));
        result
    }
}
