//! The loop that takes a run from its first step to its teardown.

use std::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::future::LocalBoxFuture;

use super::{
    Body, Ending, Join, Run, RunConfig, TaskId, TaskKind,
    clock::CREEP,
    panics::guarded,
    run::{Phase, current},
    step::{CarefulPolling, Polling, Work},
    tasks::TaskFuture,
};
use crate::model::Fault;

/// Destructors may spawn tasks, whose destructors may too. Past this many, tasks are leaked.
const MAX_TEARDOWN_SPAWNS: usize = 10_000;

/// What a run lives in: nothing but the thread, or a tokio runtime.
pub(super) trait Host {
    /// Makes a poll of one of our own tasks.
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()>;

    /// Makes the step of a task that belongs to the host.
    fn poll_guest(&self, _waker: &Waker) -> Poll<()> {
        Poll::Ready(())
    }

    fn after_step(&self) {}

    /// Moves the clock, although something is ready.
    fn creep(&self, by: Duration);

    /// Moves the clock towards the next timer. False if there is none.
    fn pass_time(&self) -> bool;
}

struct Bare;

impl Host for Bare {
    #[inline]
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
        poll()
    }

    fn creep(&self, by: Duration) {
        current(|run| run.set_time(run.clock.now().saturating_add(by)));
    }

    fn pass_time(&self) -> bool {
        current(|run| run.next_deadline().map(|deadline| run.jump_to(deadline)).is_some())
    }
}

#[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
pub(super) fn run_to_end(body: &dyn Body, config: &RunConfig) {
    #[cfg(feature = "tokio")]
    if config.tokio {
        return super::tokio_host::run_to_end(body);
    }
    drive(body, &Bare);
}

type Main<'a> = Option<LocalBoxFuture<'a, Result<(), String>>>;

pub(super) fn drive(body: &dyn Body, host: &impl Host) {
    let mut main = Some(body.start());
    loop {
        match current(
            #[inline(always)]
            |run| run.begin_step(),
        ) {
            Work::Poll(Polling { future, token }) => poll(future, &token.waker(), &mut main, host),
            Work::Ring if !ring() => {}
            Work::Ring | Work::PollWithCare => poll_with_care(&mut main, host),
            Work::Creep => host.creep(CREEP),
            Work::Idle if unstall(host) => {}
            Work::Idle | Work::Over => break,
        }
        host.after_step();
    }
    let is_clean = current(|run| {
        run.check_must_calls();
        run.phase = Phase::Teardown;
        run.heartbeat.resume(run.result.steps);
        run.tasks.iter().all(|task| task.is_done && matches!(task.join, Join::Detached))
    });
    if !is_clean {
        current(|run| run.stepping.task = TaskId::BODY);
        guarded(|| drop(main));
        drop_tasks();
    }
}

#[inline(never)]
fn poll_with_care(main: &mut Main<'_>, host: &impl Host) {
    match current(Run::begin_poll_with_care) {
        Some(CarefulPolling { future, waker: Some(waker) }) => poll(future, &waker, main, host),
        Some(CarefulPolling { future, waker: None }) => {
            guarded(|| current(|run| run.end_stepping_task(Ending::Cancelled)).dispose());
            finish(future);
        }
        None => {}
    }
}

/// Polls the task that is stepping.
#[inline(always)]
fn poll(mut future: Option<TaskFuture>, waker: &Waker, main: &mut Main<'_>, host: &impl Host) {
    let mut cx = Context::from_waker(waker);
    let is_done = match &mut future {
        Some(future) => {
            guarded(|| host.poll(|| future.as_mut().poll(&mut cx))) != Some(Poll::Pending)
        }
        None if current(|run| run.stepping.task) == TaskId::BODY => poll_body(main, &mut cx, host),
        None => host.poll_guest(waker).is_ready(),
    };
    if is_done {
        return finish(future);
    }
    current(
        #[inline(always)]
        |run| run.end_pending_poll(future),
    );
}

fn finish(future: Option<TaskFuture>) {
    guarded(|| drop(future));
    current(Run::end_last_poll);
}

/// Whether the body is done.
fn poll_body(main: &mut Main<'_>, cx: &mut Context<'_>, host: &impl Host) -> bool {
    let Some(future) = main else { return true };
    let fail_on_error = |result: Result<(), String>| {
        result.unwrap_or_else(|message| current(|run| run.fail(Fault::error(message))));
    };
    if guarded(|| host.poll(|| future.as_mut().poll(cx).map(fail_on_error))) == Some(Poll::Pending)
    {
        return false;
    }
    guarded(|| drop(main.take()));
    current(Run::begin_draining);
    true
}

/// Wakes an open gate's waker. If that reaches the gate's task, the task is polled in this step.
fn ring() -> bool {
    let mut next = current(Run::begin_ringing);
    while let Some(waker) = next {
        guarded(|| waker.wake());
        next = current(|run| run.stepping.to_ring.pop());
    }
    current(Run::end_ringing)
}

/// Finds something to do when nothing is ready. False if the run is over.
fn unstall(host: &impl Host) -> bool {
    let settled_or_over = current(|run| {
        if run.release_a_settler() {
            Some(true)
        } else {
            (!run.has_reason_to_wait()).then_some(false)
        }
    });
    settled_or_over.unwrap_or_else(|| {
        let goes_on = host.pass_time() || current(Run::wait_for_another_thread);
        if !goes_on {
            current(Run::fail_if_deadlocked);
        }
        goes_on
    })
}

/// Drops the remaining tasks one at a time, so that a destructor's panic is no double panic.
pub(super) fn drop_tasks() {
    let most = current(|run| run.tasks.len()) + MAX_TEARDOWN_SPAWNS;
    for id in (0..).map(TaskId) {
        let next = current(|run| {
            let has_failed = run.has_failed();
            let task = run.tasks.get_mut(id.0 as usize)?;
            run.stepping.task = id;
            Some((task.future.take(), task.kind == TaskKind::Callback && !has_failed))
        });
        match next {
            None => return,
            Some((future, _)) if id.0 as usize >= most => std::mem::forget(future),
            Some((None, _)) => {}
            Some((Some(mut future), is_owed)) => {
                if is_owed {
                    guarded(|| future.as_mut().poll(&mut Context::from_waker(Waker::noop())));
                }
                guarded(|| drop(future));
            }
        }
        // A handle that is still there was leaked, or belongs to a task that is about to go.
        let unclaimed = current(|run| {
            run.task(id).is_done = true;
            run.detach(id)
        });
        guarded(|| drop(unclaimed));
    }
}
