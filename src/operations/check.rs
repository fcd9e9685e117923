//! The future that makes the check, and fails the test.

use std::{
    cell::Cell,
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{FutureExt, future::LocalBoxFuture};
use interleavings_core::executor;
use interleavings_protocol::hooks::SpanText;

use super::{
    caller::Venue,
    execution::Setup,
    outside_a_run,
    picker::Picker,
    scenario::{Scenario, Size},
    subject::Subject,
    trial::Trials,
};
use crate::wrap::reach::{as_library, in_run, library, with_run};

/// The future of [`Operations::check`](crate::Operations::check).
#[must_use = "nothing is checked unless this is awaited"]
pub struct Check<'a>(LocalBoxFuture<'a, Result<(), String>>);

impl<'a> Check<'a> {
    pub(super) fn new(
        setup: Setup,
        size: Size,
        code: Box<dyn Subject + 'a>,
        model: Option<Box<dyn Subject + 'a>>,
    ) -> Self {
        Self(Box::pin(async move {
            let has_threads =
                !executor::in_run() && library().is_some_and(|it| it.block_on().is_some());
            let venue = Cell::new(if has_threads { Venue::Threads } else { Venue::Branches });
            check(&Trials { setup, code: &*code, model: model.as_deref(), venue }, size).await
        }))
    }
}

async fn check(trials: &Trials<'_>, size: Size) -> Result<(), String> {
    let Setup { site, operations, .. } = &trials.setup;
    let failed = if in_run() {
        // An earlier check may have left the run off the record, where every scenario is empty.
        with_run(|run| run.set_off_record(false));
        let scenario = Scenario::choose(operations, size, &mut Picker::new(site, None));
        trials.find_flaw(&scenario, None).await
    } else if library().is_some_and(|library| library.leaves_work_to_search()) {
        None
    } else {
        outside_a_run::find_flaw(trials, size).await
    };
    let Some(failed) = failed else { return Ok(()) };
    // The test is about to fail, so nothing that follows is worth a place in its report.
    with_run(|run| run.set_off_record(true));
    let failed = trials.vet(failed).await;
    for span in &failed.history(operations).0 {
        let (caller, call, outcome) = (&*span.caller, &*span.call, &*span.outcome);
        let span = SpanText { caller, call, outcome, began: span.began, ended: span.ended };
        with_run(|run| run.note_span(span));
    }
    Err(failed.message(operations, trials.model.is_some()))
}

impl Future for Check<'_> {
    type Output = ();

    /// The panic gets the line of the user's `.await`.
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        match ready!(as_library(|| self.0.poll_unpin(cx))) {
            Ok(()) => Poll::Ready(()),
            Err(message) => panic!("{message}"),
        }
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").finish_non_exhaustive()
    }
}
