//! What a test function returns, and whether that is a pass.
//!
//! The expansion calls `(&PhantomData::<R>).__interleavings_output()`. That finds [`KnownOutput`]
//! where it applies, and otherwise [`AnyOutput`], which takes one more reference.

use std::{
    fmt::Debug,
    marker::PhantomData,
    process::{ExitCode, Termination},
};

/// What can be done with a test's return type.
pub struct Output<R> {
    /// Its `Err` says how the test failed.
    pub(super) judge: fn(R) -> Result<(), String>,
    /// Like `judge`, for a value that libtest is still to get. It may miss a failure.
    pub(super) has_failed: fn(&R) -> bool,
    /// What to return when all the runs have passed, since their values stay in their processes.
    pub(super) pass: Option<fn() -> R>,
}

/// A return type whose values we can both read and make.
pub trait Known {
    /// The value of a test that passes.
    fn pass() -> Self;
    /// Its `Err` says how the test failed.
    fn verdict(&self) -> Result<(), String>;
}

impl Known for () {
    fn pass() -> Self {}

    fn verdict(&self) -> Result<(), String> {
        Ok(())
    }
}

impl Known for ExitCode {
    fn pass() -> Self {
        Self::SUCCESS
    }

    fn verdict(&self) -> Result<(), String> {
        if *self == Self::SUCCESS { Ok(()) } else { Err(format!("the test returned {self:?}")) }
    }
}

impl<T: Known, E: Debug> Known for Result<T, E> {
    fn pass() -> Self {
        Ok(T::pass())
    }

    fn verdict(&self) -> Result<(), String> {
        self.as_ref().map_err(|error| format!("{error:?}"))?.verdict()
    }
}

/// For the usual return types.
pub trait KnownOutput<R> {
    /// What can be done with `R`.
    fn __interleavings_output(&self) -> Output<R>;
}

impl<R: Known> KnownOutput<R> for PhantomData<R> {
    fn __interleavings_output(&self) -> Output<R> {
        Output {
            judge: |value| value.verdict(),
            has_failed: |value| value.verdict().is_err(),
            pass: Some(R::pass),
        }
    }
}

/// For every other type that a test may return.
pub trait AnyOutput<R> {
    /// What can be done with `R`.
    fn __interleavings_output(&self) -> Output<R>;
}

impl<R: Termination> AnyOutput<R> for &PhantomData<R> {
    fn __interleavings_output(&self) -> Output<R> {
        Output { judge: |value| value.report().verdict(), has_failed: |_| false, pass: None }
    }
}
