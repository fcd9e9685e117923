//! Tokio's operations yield when their task has spent its cooperative budget. Spending the budget
//! before a poll makes each of them a point at which tasks can switch, contended or not.

use std::task::{Context, Poll, Waker};

use interleavings_core::{
    executor::{TaskId, with_run},
    model::ChoiceKind,
};
use tokio::task::coop::{has_budget_remaining, poll_proceed};

/// What tokio gives each poll.
const FULL: u64 = 128;
/// A poll keeps its whole budget, or 0 to 3 of it. Some versions of tokio take a lock before they
/// check the budget and some after, so no one amount finds every race.
const OPTIONS: u64 = 5;

/// Chooses how much budget the coming poll of `task` keeps, and spends the rest.
pub(super) fn ration(task: TaskId) {
    let answer = with_run(|run| run.choose_for(task, ChoiceKind::Budget, OPTIONS));
    let Some(left) = answer.and_then(|answer| answer.checked_sub(1)) else { return };
    let mut cx = Context::from_waker(Waker::noop());
    for _ in (left..FULL).take_while(|_| has_budget_remaining()) {
        if let Poll::Ready(unit) = poll_proceed(&mut cx) {
            unit.made_progress();
        }
    }
}
