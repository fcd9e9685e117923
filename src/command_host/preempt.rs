//! Stops a poll before an atomic operation. The compiler has made each of them call us first.

#![cfg_attr(not(interleavings_preempt), allow(dead_code))]

use std::{
    cell::Cell,
    hint::black_box,
    sync::{Once, OnceLock},
};

use super::{
    blocking::{block, suspend},
    futex::Blockage,
    mode::Mode,
    poll::PollState,
    shared::{Shared, with_shared},
    survey::{Access, Operation},
};
use crate::{
    executor::{Here, Run, Suspension, Wait, with_run},
    model::{ChoiceKind, StopPoint, mix},
    sync::lock,
};

/// After this many operations in one step, a poll or a thread may be spinning on another.
const SPINS: u32 = 200_000;
/// The same while a poll is suspended, and for the operations at which tasks are known to meet.
const SPINS_ON_A_POLL: u32 = 20_000;
const CONTESTED_SPINS_ON_A_POLL: u32 = 200;
const MAX_ALLOCATOR_ADDRESSES: usize = 16;

type Addresses = [usize; MAX_ALLOCATOR_ADDRESSES];

/// What the global allocator touches, if it is written in Rust. We allocate too, so it is never
/// stopped, and we do nothing while it holds its lock.
static ALLOCATOR: OnceLock<Addresses> = OnceLock::new();

thread_local!(static ALLOCATOR_SO_FAR: Cell<Option<Addresses>> = const { Cell::new(None) });

pub(super) fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        #[cfg(interleavings_preempt)]
        super::linux::report_atomics_to(before_atomic);
        ALLOCATOR_SO_FAR.set(Some(Addresses::default()));
        for size in (3..18).map(|bits| 1 << bits) {
            black_box(vec![0_u8; size]).reserve(size);
        }
        ALLOCATOR.get_or_init(|| ALLOCATOR_SO_FAR.take().unwrap_or_default());
    });
}

extern "C" fn before_atomic(address: usize, kind: u8, ordering: u8, operand: u64) {
    let Some(allocator) = ALLOCATOR.get() else { return note_allocator(address) };
    let (mode, operation) = (Mode::current(), Operation { address, kind, ordering, operand });
    if mode == Mode::Off {
        return;
    }
    if allocator[0] != 0 && allocator.contains(&address) {
        return PollState::update(|poll| {
            poll.is_in_allocator =
                operation.could_lock() || (poll.is_in_allocator && !operation.could_unlock());
        });
    }
    let poll = PollState::update(|poll| {
        poll.spins += u32::from(!operation.could_count_references());
        *poll
    });
    if !poll.is_in_allocator {
        with_shared(|shared, mode| consider(shared, mode, &poll, operation));
    }
}

fn note_allocator(address: usize) {
    let Some(mut addresses) = ALLOCATOR_SO_FAR.get() else { return };
    if let Some(slot) = addresses.iter_mut().find(|slot| [0, address].contains(slot)) {
        *slot = address;
    }
    ALLOCATOR_SO_FAR.set(Some(addresses));
}

fn consider(shared: &Shared, mode: Mode, poll: &PollState, operation: Operation) {
    let is_pilot = shared.briefing.pilot.is_some();
    let is_tokios = mode == Mode::Driver || (mode == Mode::Bookkeeping && poll.has_returned);
    if is_pilot && is_tokios {
        lock(&shared.survey).add_tokios_own(operation.address);
    }
    if mode != Mode::Driver && is_spinning(shared, mode, poll) {
        block(shared, mode, Blockage::default());
        return PollState::update(|poll| (poll.spins, poll.contested_spins) = (0, 0));
    }
    if mode != Mode::Poll {
        return;
    }
    let context =
        mix(poll.context(), u64::from(operation.kind) << 8 | u64::from(operation.ordering));
    let point = shared.briefing.stop_points.get(&context);
    if point.is_none() && !is_pilot {
        return;
    }
    let stop = with_run(|run| {
        let (task, step) = (run.stepping.task(), run.steps());
        let could_stop = poll.has_acted && has_company(shared, run);
        if is_pilot {
            run.observed().operations += 1;
            lock(&shared.survey).add(Access { task, step, context, operation, could_stop });
        }
        let point = point.filter(|point| is_at_contested_visit(shared, run, context, point))?;
        let may_stop = !run.is_over() && !std::thread::panicking();
        let rarity = could_stop.then_some(point.rarity);
        let stops = may_stop && run.choose_rarely(ChoiceKind::Preempt, 2, rarity, context) == 1;
        stops.then(|| Suspension::begin(run, false, Some(Wait::Turn)).0)
    });
    if let Some(suspension) = stop.flatten() {
        stand_still(shared, suspension);
    }
    // An unlock says no more than its lock did, and its line is often only a closing brace.
    if point.is_some_and(|point| !(point.is_in_lock && operation.could_unlock())) {
        let touch = Here::Touch { address: operation.address, is_write: operation.writes() };
        with_run(|run| run.note_calls(touch));
    }
    // The first pilot has no points yet, and takes any operation for one that another task sees.
    let acts = point.is_some() || shared.briefing.stop_points.is_empty();
    PollState::update(|poll| {
        poll.has_acted |= acts;
        poll.contested_spins += u32::from(point.is_some());
    });
}

fn stand_still(shared: &Shared, suspension: Suspension) {
    let mut is_run_blocked = shared.running_poll.watch_for_a_hidden_wait();
    let mut look = || {
        if is_run_blocked() {
            shared.give_up();
        }
    };
    suspend(shared, suspension, Some(&mut look));
}

fn is_spinning(shared: &Shared, mode: Mode, poll: &PollState) -> bool {
    let is_long =
        poll.spins >= SPINS_ON_A_POLL || poll.contested_spins >= CONTESTED_SPINS_ON_A_POLL;
    poll.spins >= SPINS || (is_long && mode != Mode::Thread && shared.relay.has_suspended())
}

/// Whether something else could happen if the poll stood still.
pub(super) fn has_company(shared: &Shared, run: &Run) -> bool {
    run.lanes.has_ready() || shared.uses_sockets()
}

fn is_at_contested_visit(shared: &Shared, run: &Run, context: u64, point: &StopPoint) -> bool {
    let Some(contested) = &point.only_visits else { return true };
    let mut visits = lock(&shared.visits);
    let visit = visits.entry((run.stepping.task(), context)).or_default();
    *visit += 1;
    contested.contains(&(*visit - 1))
}
