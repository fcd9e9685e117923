//! The loop that takes a run from its first step to its teardown.

use std::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::future::LocalBoxFuture;

use super::{
    Body, Rules, Run, TaskId, TaskKind,
    clock::CREEP,
    panics::guarded,
    run::{Phase, current},
    step::{Polling, Work},
};
use crate::report::Fault;

/// Destructors may spawn tasks, whose destructors may too. Past this many, tasks are leaked.
const MAX_TEARDOWN_SPAWNS: usize = 10_000;

/// What a run lives in: nothing but the thread, or a tokio runtime.
pub(super) trait Host {
    /// Makes a poll of one of our own tasks.
    fn poll(&self, poll: impl FnOnce() -> Poll<()>) -> Poll<()>;

    /// Makes the step of a task that belongs to the host.
    fn poll_guest(&self, _polling: &Polling) -> Poll<()> {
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
pub(super) fn run_to_end(body: &dyn Body, rules: &Rules) {
    #[cfg(feature = "tokio")]
    if rules.tokio {
        return super::tokio_host::run_to_end(body);
    }
    drive(body, &Bare);
}

pub(super) fn drive(body: &dyn Body, host: &impl Host) {
    let mut main = Some(body.start());
    loop {
        let mut polling = None;
        let work = current(|run| {
            let work = run.begin_step();
            if matches!(work, Work::Poll) {
                polling = run.begin_poll();
            }
            work
        });
        match work {
            Work::Poll => {}
            Work::Ring(waker) => polling = ring(waker),
            Work::Creep => host.creep(CREEP),
            Work::Idle if unstall(host) => {}
            Work::Idle | Work::Over => break,
        }
        if let Some(polling) = polling {
            poll_task(polling, &mut main, host);
        }
        host.after_step();
    }
    let is_clean = current(|run| {
        run.check_must_calls();
        run.phase = Phase::Teardown;
        run.pulse.resume(run.result.steps);
        run.live_tasks().next().is_none()
    });
    if !is_clean {
        guarded(|| drop(main));
        drop_tasks();
    }
}

#[inline]
fn poll_task(
    mut polling: Polling,
    main: &mut Option<LocalBoxFuture<'_, Result<(), String>>>,
    host: &impl Host,
) {
    let mut future = polling.future.take();
    let mut cx = Context::from_waker(polling.waker());
    let outcome = guarded(|| match (&mut future, polling.kind) {
        _ if polling.is_aborted => Poll::Ready(()),
        (Some(future), _) => host.poll(|| future.as_mut().poll(&mut cx)),
        (None, TaskKind::Body) => host.poll(|| poll_body(main, &mut cx)),
        (None, _) => host.poll_guest(&polling),
    });
    let is_done = outcome != Some(Poll::Pending);
    if !is_done {
        polling.future = future;
    } else if polling.kind == TaskKind::Body {
        guarded(|| *main = None);
    } else {
        guarded(|| drop(future));
    }
    current(|run| run.end_poll(polling, is_done));
}

fn poll_body(
    main: &mut Option<LocalBoxFuture<'_, Result<(), String>>>,
    cx: &mut Context<'_>,
) -> Poll<()> {
    let Some(main) = main else { return Poll::Ready(()) };
    main.as_mut().poll(cx).map(|result| {
        if let Err(message) = result {
            current(|run| run.fail(Fault::error(message)));
        }
    })
}

/// Wakes an open gate's waker. If that reaches the gate's task, the task is polled in this step.
fn ring(waker: Waker) -> Option<Polling> {
    let mut next = Some(waker);
    while let Some(waker) = next {
        guarded(|| waker.wake());
        next = current(|run| run.stepping.to_ring.pop());
    }
    current(|run| if run.end_ringing() { run.begin_poll() } else { None })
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
    }
}
