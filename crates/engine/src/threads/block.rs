//! The one way in which a thread gives the turn up in the middle of its code.

use std::time::Duration;

use interleavings_core::{
    executor::{Suspension, Wait},
    model::Action,
};

use super::{
    addresses::Ticket, conditions::Condition, faults::choose_breaks_during_wait, idle::await_child,
    latency::choose_delay, roster::Roster, scheduler::next_duty, stretch::Stretch,
    turn::with_world,
};

/// What a thread waits for, beside its deadline.
pub enum Reason<'a> {
    /// Nothing else. With no deadline either, it waits for good.
    Time,
    /// Only to be chosen again, since it has been stopped.
    Stopped,
    /// For every other lane to go as far as it can.
    Aside,
    /// For a wake-up at this address. The function is called once the thread is in line, and tells
    /// whether there is still something to wait for.
    Address(usize, &'a mut dyn FnMut() -> bool),
    /// For the system to say yes, as to whether a file is ready.
    System(Box<dyn FnMut() -> bool + Send>),
    /// For the run's threads and pools to be in some state.
    Roster(Box<dyn Fn(&Roster) -> bool + Send>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waited {
    Woken,
    TimedOut,
    /// The run is over, and the caller must wait for real.
    Released,
}

/// Lets the run go on without this thread, which must hold the turn.
pub fn block(mut reason: Reason<'_>, timeout: Option<Duration>) -> Waited {
    if let (Reason::System(is_ready), None) = (&mut reason, timeout)
        && await_child(is_ready)
    {
        return Waited::Woken;
    }
    let is_a_wait = !matches!(reason, Reason::Stopped | Reason::Aside);
    let may_be_held_up = !matches!(reason, Reason::Aside);
    if is_a_wait {
        with_world(|run, world| {
            (!world.this_thread().is_at_chore).then(|| choose_breaks_during_wait(run, world))
        });
    }
    let waited = suspend(reason, timeout).unwrap_or(Waited::Released);
    if may_be_held_up {
        let delay = with_world(|run, world| {
            if is_a_wait {
                world.lone_asides = 0;
            }
            if world.this_thread().is_at_chore { None } else { choose_delay(run, world) }
        });
        delay.flatten().and_then(|delay| suspend(Reason::Time, Some(delay)));
    }
    waited
}

fn suspend(reason: Reason<'_>, timeout: Option<Duration>) -> Option<Waited> {
    let (suspension, waker) = with_world(|run, world| {
        let wait = match reason {
            Reason::Stopped => Some(Wait::Chosen),
            Reason::Aside => Some(Wait::Settled),
            _ => timeout.map(|timeout| Wait::Until(run.now().saturating_add(timeout))),
        };
        if let Some(surveyor) = &mut world.surveyor
            && !matches!(reason, Reason::Stopped | Reason::Aside)
        {
            surveyor.note_wait(run.stepping.task());
        }
        let (suspension, waker) = Suspension::begin(run, world.this_thread().is_at_chore, wait);
        world.roster.hold(suspension.task(), world.holder);
        if matches!(reason, Reason::Stopped) && !world.standing_aside.is_empty() {
            // The lane may just have done what the threads that stand aside wait for.
            run.lanes.release_settlers(|lane| {
                lane.action == Action::Resume && world.standing_aside.contains(&lane.owner)
            });
        }
        (suspension, waker)
    })?;
    let (mut ticket, mut has_condition) = (None, false);
    let mut wait_until = |condition| {
        has_condition = true;
        with_world(|_, world| world.conditions.add(world.holder, condition, waker.clone()));
    };
    match reason {
        Reason::Time | Reason::Stopped | Reason::Aside => {}
        Reason::System(holds) => wait_until(Condition::OfSystem(holds)),
        Reason::Roster(holds) => wait_until(Condition::OfRoster(holds)),
        Reason::Address(address, still_waits) => {
            ticket = Some(Ticket::take(address, suspension.task(), waker.clone()));
            if !still_waits() {
                (ticket, has_condition) = (None, true);
                waker.wake();
            }
        }
    }

    next_duty()?;

    let was_met = with_world(|run, world| {
        suspension.end(run);
        has_condition && !world.conditions.remove(world.holder)
    })?;
    Stretch::update(|stretch| stretch.is_failing = false);
    let is_woken = was_met || ticket.is_some_and(|ticket| ticket.was_called());
    Some(if is_woken { Waited::Woken } else { Waited::TimedOut })
}
