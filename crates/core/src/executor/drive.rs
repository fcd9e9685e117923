//! The loop that takes a run from its first step to its teardown.

use std::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::future::LocalBoxFuture;

use super::{
    config::Body,
    current::current,
    guard::guarded,
    host::Host,
    ids::TaskId,
    join::Ending,
    run::Run,
    step::{Polling, Work},
    tasks::{TaskFuture, TaskKind},
    waker,
};
use crate::model::Fault;

/// Destructors may spawn tasks, whose destructors may too. Past this many, tasks are leaked.
const MAX_TEARDOWN_SPAWNS: u32 = 10_000;

struct Unhosted;

impl Host for Unhosted {
    fn creep(&self, by: Duration) {
        current(|run| run.clock.move_to(run.clock.now().saturating_add(by), &mut run.lanes));
    }

    fn pass_time(&self) -> bool {
        current(|run| {
            let deadline = run.clock.next_deadline(&run.lanes);
            deadline.map(|time| run.clock.jump_to(time, run.steps(), &mut run.lanes)).is_some()
        })
    }
}

/// Drives this thread's run with no runtime around it.
pub fn run_unhosted(body: &dyn Body) {
    drive(body, &Unhosted);
}

/// The body's future, until it has returned.
type Main<'a> = Option<LocalBoxFuture<'a, Result<(), String>>>;

/// Takes this thread's run from its first step to its teardown.
pub fn drive(body: &dyn Body, host: &impl Host) {
    let mut main = Some(body.start());
    loop {
        let work = current(
            #[inline(always)]
            |run| run.begin_step(|_| true),
        );
        if !perform(work, &mut main, host) {
            return tear_down(main);
        }
        host.after_step();
    }
}

/// Does `work`, and gives false if the run is over.
#[inline(always)]
fn perform(work: Work, main: &mut Main<'_>, host: &impl Host) -> bool {
    match work {
        Work::Poll(polling) => poll(polling, main, host),
        Work::Cancel => cancel(),
        Work::Wake => return perform_apart(wake_gates(), main, host),
        Work::Nothing | Work::Resume => {}
        Work::Creep(by) => host.creep(by),
        Work::Idle => return unstall(host),
        Work::Over => return false,
    }
    true
}

/// Does work that does not come straight from `begin_step`. If the loop had to take both kinds, it
/// would pass every poll through memory.
#[inline(never)]
fn perform_apart(work: Work, main: &mut Main<'_>, host: &impl Host) -> bool {
    perform(work, main, host)
}

fn tear_down(main: Main<'_>) {
    current(Run::begin_teardown);
    if !current(|run| run.tasks.are_spent()) {
        current(|run| run.stepping.begin(TaskId::BODY, run.stepping.lane()));
        guarded(|| drop(main));
        drop_tasks();
    }
}

/// Polls the task that is stepping.
#[inline(always)]
fn poll(Polling { mut future, waker }: Polling, main: &mut Main<'_>, host: &impl Host) {
    let mut cx = Context::from_waker(&waker);
    let is_done = match &mut future {
        Some(future) => {
            guarded(|| host.poll(|| future.as_mut().poll(&mut cx))) != Some(Poll::Pending)
        }
        None if current(|run| run.stepping.task()) == TaskId::BODY => {
            poll_body(main, &mut cx, host)
        }
        None => host.poll_hosted().is_ready(),
    };
    if is_done {
        finish(future)
    } else {
        current(|run| run.end_pending_poll(future))
    }
    waker::discard(waker);
}

fn cancel() {
    guarded(|| current(|run| run.tasks.join(run.stepping.task()).end(Ending::Cancelled)).dispose());
    finish(current(|run| run.tasks.take_future(run.stepping.task())));
}

fn finish(future: Option<TaskFuture>) {
    guarded(|| drop(future));
    current(Run::end_last_poll);
}

/// Polls the body, and tells whether it is done.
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

fn wake_gates() -> Work {
    while let Some(waker) = current(|run| run.stepping.next_to_wake()) {
        guarded(|| waker.wake());
    }
    current(Run::end_waking)
}

/// Finds something to do when nothing is ready. False if the run is over.
fn unstall(host: &impl Host) -> bool {
    if current(|run| run.lanes.release_a_settler()) {
        return true;
    }
    if !current(Run::has_reason_to_wait) {
        return false;
    }
    let goes_on = host.pass_time() || current(|run| run.wait_for_thread(Run::wait_for_wake));
    if !goes_on {
        current(Run::fail_if_deadlocked);
    }
    goes_on
}

/// Drops the remaining tasks one at a time, so that a destructor's panic is no double panic.
pub fn drop_tasks() {
    let most = current(|run| run.tasks.next_id()).0 + MAX_TEARDOWN_SPAWNS;
    for id in (0..).map(TaskId).take_while(|&id| id != current(|run| run.tasks.next_id())) {
        let (future, is_owed) = current(|run| {
            run.stepping.begin(id, run.stepping.lane());
            run.heartbeat.begin_drop(run.tasks[id].site);
            let is_owed = run.tasks[id].kind == TaskKind::Callback && run.fault().is_none();
            (run.tasks.take_future(id), is_owed)
        });
        if id.0 >= most {
            std::mem::forget(future);
        } else if let Some(mut future) = future {
            if is_owed {
                guarded(|| future.as_mut().poll(&mut Context::from_waker(Waker::noop())));
            }
            guarded(|| drop(future));
        }
        // A handle that is still there was leaked, or belongs to a task that is about to go.
        let unclaimed = current(|run| {
            run.tasks.finish(id);
            run.tasks.join(id).detach()
        });
        guarded(|| drop(unclaimed));
    }
}
