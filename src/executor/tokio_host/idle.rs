//! Lets tokio move its clock when nothing can run, and tells when no timer is left.

use std::{
    future::poll_fn,
    pin::pin,
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use tokio::{runtime::Builder, time::sleep};

use super::turns::Turns;
use crate::executor::{Run, run::current, with_run};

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
pub(super) struct Idling {
    since: Duration,
    root: Waker,
}

/// Moves the clock to the next timer that wakes something, tokio's or ours. False if there is none.
pub(super) fn pass_time(turns: &Turns<'_>) -> bool {
    let horizon = current(|run| {
        run.chooser.has_news = false;
        run.now() + HORIZON
    });
    // Tokio stops at each level of its wheel on the way to a timer.
    while let Some(wait) = current(|run| run.wait_towards(horizon)) {
        park(turns, wait);
        if current(|run| run.has_news()) || run_lone_task(turns) {
            current(Run::count_tick);
            return true;
        }
    }
    wait_for_a_thread(turns)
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
fn park(turns: &Turns<'_>, wait: Duration) {
    let mut alarm = pin!(sleep(wait));
    turns.in_runtime(poll_fn(|cx| {
        let goes_on = current(|run| run.goes_on_idling(cx.waker()));
        if goes_on { alarm.as_mut().poll(cx) } else { Poll::Ready(()) }
    }));
    current(Run::end_idling);
}

/// Nothing of ours is ready, so there is no choice to make, and an empty turn leaves no step.
fn run_lone_task(turns: &Turns<'_>) -> bool {
    current(|run| run.notices().foreign_wake |= turns.injected() > 0);
    let has_run = turns.may_have_local() && turns.run_one();
    if has_run {
        current(Run::note_lone_turn);
    }
    has_run || turns.injected() > 0
}

/// Takes the place of the executor's own wait, if a thread could wake one of tokio's own tasks.
fn wait_for_a_thread(turns: &Turns<'_>) -> bool {
    current(|run| {
        if run.patience.is_zero() || run.guests().unshuffled() == 0 {
            return false;
        }
        run.heartbeat.rest();
        let started = Instant::now();
        while !run.has_news() && turns.injected() == 0 {
            if started.elapsed() >= run.patience {
                (run.patience, run.result.waited_in_vain) = (Duration::ZERO, true);
                return false;
            }
            run.wakers.inbox.wait(LOOK_EVERY);
        }
        run.notices().foreign_wake |= turns.injected() > 0;
        true
    })
}

pub(super) fn install(builder: &mut Builder) {
    builder.on_thread_park(end_idling_if_due).on_thread_unpark(end_idling_if_due);
}

/// Returns to us before the runtime runs a task that a timer has woken, and before it moves the
/// clock past something of ours that is ready.
fn end_idling_if_due() {
    let root = with_run(|run| {
        let Idling { since, root } = run.tokio.as_ref()?.idling.as_ref()?;
        run.has_stirred(*since).then(|| root.clone())
    });
    if let Some(root) = root.flatten() {
        root.wake();
    }
}

impl Run {
    /// `None` once the clock has come to `horizon`.
    fn wait_towards(&mut self, horizon: Duration) -> Option<Duration> {
        let target = self.next_deadline().map_or(horizon, |deadline| deadline.min(horizon));
        let now = self.now();
        (now < target).then(|| alarm_for(now, target))
    }

    fn has_news(&self) -> bool {
        self.wakers.inbox.has_mail() || self.chooser.has_news
    }

    fn has_stirred(&self, since: Duration) -> bool {
        let has_injected = self.tokio.as_ref().is_some_and(|guests| guests.has_injected());
        self.has_news() || has_injected || self.now() != since
    }

    fn goes_on_idling(&mut self, root: &Waker) -> bool {
        let idling = self.guests().idling.take().unwrap_or_else(|| {
            self.wakers.inbox.set_listener(Some(root.clone()));
            Idling { since: self.now(), root: root.clone() }
        });
        let since = self.guests().idling.insert(idling).since;
        !self.has_stirred(since)
    }

    fn end_idling(&mut self) {
        self.wakers.inbox.set_listener(None);
        self.guests().idling = None;
        self.jump_to(self.now());
    }

    fn count_tick(&mut self) {
        self.result.steps += STEPS_PER_TICK;
        self.guests().ticks += 1;
        self.heartbeat.resume(self.result.steps);
    }
}
