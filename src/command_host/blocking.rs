//! Makes a blocking wait a wait in the run, so that what it waits for can happen meanwhile.

use std::{cell::RefCell, sync::Arc};

use super::{
    futex::{Blockage, Outcome, Ticket},
    mode::Mode,
    poll::PollState,
    shared::Shared,
    thread::Thread,
};
use crate::{
    executor::{Run, Suspension, Wait, current, with_run},
    model::Action,
};

/// The most steps for which a poll or a thread stands aside.
const LONGEST_ASIDE: u64 = 500;

thread_local!(static THREAD: RefCell<Option<Arc<Thread>>> = const { RefCell::new(None) });

/// `None` if the caller must wait for real.
pub(super) fn block(shared: &Shared, mode: Mode, blockage: Blockage) -> Option<Outcome> {
    if mode == Mode::Thread {
        let thread = THREAD.with_borrow(Clone::clone)?;
        return thread.block(Some(blockage), shared.running_poll.watch_for_no_progress());
    }
    let (suspension, waker) = with_run(|run| {
        let wait = match blockage.timeout {
            Some(timeout) => Some(Wait::Until(run.now().saturating_add(timeout))),
            None => blockage.futex.is_none().then_some(Wait::Settled),
        };
        Suspension::begin(run, mode == Mode::Driver, wait)
    })?;
    let ticket = blockage.futex.map(|futex| futex.wait(waker));
    suspend(shared, suspension, None);
    Some(ticket.map_or(Outcome::TimedOut, Ticket::outcome))
}

/// Tasks that keep busy may be spinning on a poll or a thread that has stood aside for them.
pub(super) fn recall_those_aside(run: &mut Run) {
    if run.steps().is_multiple_of(LONGEST_ASIDE) {
        run.lanes.release_settlers_for(&[Action::Resume, Action::Wake]);
    }
}

pub(super) fn suspend(shared: &Shared, suspension: Suspension, look: Option<&mut dyn FnMut()>) {
    shared.running_poll.end();
    shared.relay.suspend(suspension, look);
    shared.running_poll.begin(current(|run| run.steps()));
    PollState::update(|poll| (poll.has_acted, poll.spins, poll.contested_spins) = (false, 0, 0));
}

/// The life of a new thread of the test's.
pub(super) fn run_in_turns<T>(
    shared: &Arc<Shared>,
    thread: &Arc<Thread>,
    seed: u64,
    work: impl FnOnce() -> T,
) -> T {
    shared.enter();
    THREAD.set(Some(Arc::clone(thread)));
    seed_this_thread(seed);
    let has_turns = thread.block(None, shared.running_poll.watch_for_no_progress()).is_some();
    let value = if has_turns { Mode::Thread } else { Mode::Off }.during(work);
    thread.exit();
    value
}

/// Whether this thread of the test's has been released, so that its clock is the real one.
pub(super) fn is_released() -> bool {
    let is_released =
        |thread: &Arc<Thread>| matches!(thread.state(), super::thread::State::Released);
    THREAD.with_borrow(|thread| thread.as_ref().is_some_and(is_released))
}

/// `futures::select!` has a generator on each thread, which cannot be set but can be moved along.
pub(super) fn seed_this_thread(seed: u64) {
    #[cfg(target_os = "linux")]
    {
        use futures::{FutureExt, future::ready};

        crate::executor::entropy::seed_thread(seed);
        for _ in 0..seed % 32 {
            let (mut left, mut right) = (ready(()), ready(()));
            async {
                futures::select! { () = left => {}, () = right => {} }
            }
            .now_or_never();
        }
    }
    let _ = seed;
}
