//! What a thread does while it is free: it polls the tasks that it is given.

use std::task::{Context, Poll, Waker};

use interleavings_core::{
    executor::{OuterPoll, Run, TaskId, Work},
    model::Site,
};

use super::{
    faults::choose_breaks_during_wait,
    life::take_first_duty,
    lost_yields::discard_if_yield_was_lost,
    mode::Mode,
    pools::{PoolId, ThreadId},
    roster::Post,
    scheduler::{do_chore, next_duty, wake_gates},
    stretch::Stretch,
    turn::{Duty, as_user, with_world},
};

/// Polls until that is ready, and meanwhile polls the tasks of the pool that it `drives`, if those
/// have no threads of their own. False if the run is over first.
pub fn block_on(
    drives: Option<PoolId>,
    site: Site,
    poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
) -> bool {
    let Some((outer_poll, mut waker)) = with_world(|run, world| {
        drives.inspect(|&pool| world.roster[pool].driven_by.push(world.holder));
        let pool = drives.filter(|&pool| world.roster[pool].start_thread.is_none());
        world.this_thread().posts.push(Post { pool, root: Some(run.stepping.task()) });
        OuterPoll::put_aside(run)
    }) else {
        return false;
    };
    let (outer_stretch, mut has_returned) = (Stretch::get(), false);
    loop {
        has_returned = has_returned || poll_root(site, &waker, poll).is_ready();
        if has_returned && !must_linger() {
            break;
        }
        with_world(|run, world| {
            choose_breaks_during_wait(run, world);
            run.end_pending_poll(None);
            world.this_thread().is_free = true;
        });
        let Some(next) = serve(next_duty()) else { return has_returned };
        waker = next;
    }
    outer_stretch.begin();
    with_world(|run, world| {
        outer_poll.restore(run);
        world.this_thread().posts.pop();
        if let Some(driven_by) = drives.map(|pool| &mut world.roster[pool].driven_by) {
            driven_by
                .iter()
                .rposition(|&thread| thread == world.holder)
                .map(|at| driven_by.remove(at));
        }
    });
    true
}

#[inline(never)]
fn poll_root(
    site: Site,
    waker: &Waker,
    poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
) -> Poll<()> {
    Stretch::of_root(site).begin();
    let outcome = as_user(|| poll(&mut Context::from_waker(waker)));
    if outcome.is_ready() {
        with_world(|run, world| discard_if_yield_was_lost(run, world));
    }
    outcome
}

/// Whether the test's own `block_on` must wait for the library's callbacks.
fn must_linger() -> bool {
    let lingers = with_world(|run, world| {
        let is_outermost = world.holder == ThreadId::BODY && world.this_thread().posts.len() == 1;
        world.is_lingering = is_outermost && !run.is_over() && run.callbacks.are_outstanding();
        world.is_lingering
    });
    lingers == Some(true)
}

/// The life of a pool's thread, until it is dismissed.
pub fn work() {
    serve(take_first_duty());
}

/// Does `duty` and all that follow, until the task whose `block_on` this is has a step. Gives the
/// waker for that, or `None` if the thread is dismissed or released.
fn serve(mut duty: Option<Duty>) -> Option<Waker> {
    loop {
        let waker = match duty? {
            Duty::Exit => return None,
            Duty::Poll(waker) => Some(waker),
            Duty::OpenGate => open_gate(),
            chore => {
                do_chore(chore);
                None
            }
        };
        if let Some(waker) = waker {
            let (task, post) =
                with_world(|run, world| (run.stepping.task(), world.this_thread().post()))?;
            if post.root == Some(task) {
                return Some(waker);
            }
            poll_task(task, post.pool, &waker);
        }
        with_world(|_, world| world.this_thread().is_free = true);
        duty = next_duty();
    }
}

/// Gives the waker to poll the gate's task with, if the wake-up has reached that.
fn open_gate() -> Option<Waker> {
    wake_gates();
    match with_world(|run, _| run.end_waking())? {
        Work::Poll(polling) => Some(polling.waker),
        _ => None,
    }
}

fn poll_task(task: TaskId, pool: Option<PoolId>, waker: &Waker) -> Option<()> {
    let mut poll = with_world(|_, world| world.roster.begin_poll(task, world.holder))?;
    Stretch::of_thread(0).begin();
    pool.inspect(|&pool| keep_a_spare_thread(pool));
    let is_ready = poll(&mut Context::from_waker(waker)).is_ready();
    // To drop it may free memory with the test's allocator, which may have to wait for its lock.
    let poll = Mode::Runtime.during(|| Some(poll).filter(|_| !is_ready));
    with_world(|run, world| {
        world.roster.end_poll(task, poll);
        if is_ready {
            Run::end_last_poll(run)
        } else {
            choose_breaks_during_wait(run, world);
            run.end_pending_poll(None)
        }
        if is_ready && world.is_lingering {
            // The task may have been the last callback that the body waits for.
            run.wake_task(TaskId::BODY);
        }
    })
}

/// Starts a thread now for the case that this one is stopped or blocked. By then it would be too
/// late, since this one could be inside the allocator, or hold any other lock.
pub fn keep_a_spare_thread(pool: PoolId) {
    while let Some(Some(start_thread)) = with_world(|_, world| world.roster.thread_wanted(pool)) {
        with_world(|_, world| world.this_thread().hires_for = Some(pool));
        Mode::Runtime.during(|| start_thread());
    }
}
