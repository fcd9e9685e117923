//! Lets tokio move its clock when nothing can run, and tells when no timer is left.

use std::{
    cell::RefCell,
    future::poll_fn,
    pin::pin,
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use interleavings_core::executor::{Run, current, with_run};
use tokio::time::sleep;

use super::{rounds::Rounds, sockets, tasks::tasks};

/// With no timer this near, the run is stuck. Tokio puts a sleep "for ever" 30 years away.
const HORIZON: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
/// The top level of tokio's timer wheel is a ring of slots, each about twelve days wide.
const SLOT: Duration = Duration::from_millis(1 << 30);
const RING: Duration = SLOT.saturating_mul(64);
/// A jump of tokio's clock takes as long as many steps. Counting it so brings a hang beside a
/// heartbeat to the step limit sooner, and still leaves room for a day of one-second ticks.
pub(super) const STEPS_PER_TICK: u64 = 8;
/// A wake-up of one of tokio's own tasks does not reach our inbox, so we must look for it.
const LOOK_EVERY: Duration = Duration::from_micros(200);

/// The runtime is waiting for a timer.
#[derive(Clone)]
struct Idling {
    since: Duration,
    root: Waker,
}

thread_local!(static IDLING: RefCell<Option<Idling>> = const { RefCell::new(None) });

/// Moves the clock to the next timer that wakes something, tokio's or ours. False if there is none.
pub(super) fn pass_time(rounds: &Rounds<'_>) -> bool {
    let horizon = current(|run| {
        run.lanes.chooser().has_news = false;
        run.now() + HORIZON
    });
    // Tokio stops at each level of its wheel on the way to a timer.
    while let Some(wait) = current(|run| wait_towards(run, horizon)) {
        park(rounds, wait);
        if current(has_news) || run_lone_task(rounds) {
            current(|run| run.spend_steps(STEPS_PER_TICK));
            return true;
        }
    }
    false
}

/// The time until our next timer, or until `horizon` if that is sooner. `None` at `horizon`.
fn wait_towards(run: &mut Run, horizon: Duration) -> Option<Duration> {
    let target = run.clock.next_deadline(&run.lanes).map_or(horizon, |time| time.min(horizon));
    let now = run.now();
    (now < target).then(|| alarm_for(now, target))
}

/// How far away to set an alarm that stops the clock at `target`, or on the way there.
///
/// In older versions of tokio, a far timer in the ring's present slot can make the clock jump past
/// a timer in another slot, and that corrupts memory. So an alarm in another slot is set whole
/// rings too late: the clock stops at its slot all the same, and can never pass it.
fn alarm_for(now: Duration, target: Duration) -> Duration {
    let slot = |time: Duration| time.as_nanos().div_ceil(1_000_000) / SLOT.as_millis();
    let wait = target - now;
    if slot(now) == slot(target) { wait } else { wait.min(RING - 2 * SLOT) + 2 * RING }
}

/// Sets an alarm, since with no timer at all the runtime would block for good.
fn park(rounds: &Rounds<'_>, wait: Duration) {
    let (since, mut alarm) = (current(|run| run.now()), pin!(sleep(wait)));
    rounds.in_runtime(poll_fn(|cx| {
        IDLING.set(Some(Idling { since, root: cx.waker().clone() }));
        current(|run| run.wakers.inbox().set_listener(Some(cx.waker().clone())));
        if current(|run| has_stirred(run, since)) {
            Poll::Ready(())
        } else {
            alarm.as_mut().poll(cx)
        }
    }));
    IDLING.take();
    current(|run| {
        run.wakers.inbox().set_listener(None);
        run.clock.jump_to(run.now(), run.steps(), &mut run.lanes);
    });
}

/// Nothing of ours is ready, so there is no choice to make, and an empty round leaves no step.
fn run_lone_task(rounds: &Rounds<'_>) -> bool {
    current(|run| run.notices().foreign_wake |= has_injected());
    let has_run = rounds.may_have_local() && rounds.run_one();
    if has_run && !cfg!(tokio_unstable) {
        current(|run| rounds.note_lone_round(run));
    }
    has_run || has_injected()
}

/// Delivers what is on its way between sockets, before the clock moves. False if that wakes nothing.
pub(super) fn empty_the_network(rounds: &Rounds<'_>) -> bool {
    if !sockets::are_open() {
        return false;
    }
    current(|run| run.lanes.chooser().has_news = false);
    sockets::flush();
    poll_sockets(rounds)
}

/// Polls the sockets in one round. A second round finds any task of tokio's that the first woke.
fn poll_sockets(rounds: &Rounds<'_>) -> bool {
    sockets::are_open() && (0..2).any(|_| run_lone_task(rounds) || current(has_news))
}

/// Takes the place of the executor's own wait, if a thread could wake one of tokio's own tasks or
/// write to a socket.
pub(super) fn wait_for_a_thread(rounds: &Rounds<'_>) -> bool {
    if tasks(|tasks| tasks.unshuffled()) == 0 && !sockets::are_open() {
        return false;
    }
    let (limit, started) = (current(Run::begin_wait_for_thread), Instant::now());
    let mut has_come = false;
    while !has_come && started.elapsed() < limit {
        has_come =
            current(|run| run.wait_for_wake(LOOK_EVERY)) || has_injected() || poll_sockets(rounds);
    }
    current(|run| {
        run.notices().foreign_wake |= has_come;
        run.end_wait_for_thread(has_come);
    });
    has_come
}

/// Returns to us before the runtime runs a task that a timer has woken, and before it moves the
/// clock past something of ours that is ready.
pub(super) fn end_if_due() {
    if let Some(Idling { since, root }) = IDLING.with_borrow(Clone::clone)
        && with_run(|run| has_stirred(run, since)) == Some(true)
    {
        root.wake();
    }
}

fn has_injected() -> bool {
    tasks(|tasks| tasks.injected()) > 0
}

fn has_news(run: &mut Run) -> bool {
    run.receive_remote_wakes();
    run.lanes.chooser().has_news
}

fn has_stirred(run: &mut Run, since: Duration) -> bool {
    has_news(run) || has_injected() || run.now() != since
}
