//! What a test body may return.

use std::fmt::Debug;

use futures::future::LocalBoxFuture;
use interleavings_core::executor::Body;

/// What a test body may return: `()`, a `Result` whose `Err` fails the run, or `!`.
///
/// With `?` in a body, the last line has to name the error type:
///
/// ```
/// interleavings::test(1, 0, async || {
///     assert_eq!("7".parse::<u8>()?, 7);
///     Ok::<_, Box<dyn std::error::Error>>(())
/// });
/// ```
#[diagnostic::on_unimplemented(
    message = "a test body cannot return `{Self}`",
    note = "it may return `()` or a `Result<(), E>` where `E: Debug`: is a `;` missing?"
)]
pub trait Outcome: sealed::Sealed {}

pub(super) mod sealed {
    pub trait Sealed {
        fn into_result(self) -> Result<(), String>;
    }

    /// Stable Rust can name `!` only as the output of a function type.
    pub trait Returns {
        type Output;
    }

    impl<T> Returns for fn() -> T {
        type Output = T;
    }
}

type Never = <fn() -> ! as sealed::Returns>::Output;

impl Outcome for () {}
impl Outcome for Never {}
impl<T: Outcome, E: Debug> Outcome for Result<T, E> {}

impl sealed::Sealed for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl sealed::Sealed for Never {
    fn into_result(self) -> Result<(), String> {
        self
    }
}

impl<T: Outcome, E: Debug> sealed::Sealed for Result<T, E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| format!("{error:?}"))?.into_result()
    }
}

/// The closure that a harness is given, in the form that the executor takes.
pub(super) struct TestBody<F>(pub F);

impl<F: AsyncFn() -> T + Sync, T: Outcome> Body for TestBody<F> {
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>> {
        Box::pin(async { self.0().await.into_result() })
    }
}
