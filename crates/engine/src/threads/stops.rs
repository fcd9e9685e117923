//! Stops a thread at an atomic operation. The compiler has made each of them call us.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicPtr, Ordering::Release},
    },
    time::Duration,
};

use interleavings_core::{
    executor::{Here, Run},
    model::{ChoiceKind, Forced, mix},
};
use interleavings_protocol::atomics::{Hook, Kind, Operation};

use super::{
    block::{Reason, block, stand_aside},
    idle::has_company,
    mode::Mode,
    stretch::Stretch,
    survey::Access,
    turn::{intercept, with_world},
    world::World,
};

/// After this many atomic operations in one step, a thread may be spinning on another.
const SPINS: u32 = 20_000;
/// The same, for the operations on one address. Neither depends on what the pilots have learned, so
/// a replay stands aside where its run did.
const REPEATS: u32 = 200;
/// What an atomic operation and the code around it may take, in a debug build on a slow machine.
const TIME_PER_SPIN: Duration = Duration::from_nanos(100);
/// A system call that finds nothing to do counts as this many atomic operations.
const SPINS_PER_ATTEMPT: u32 = 200;
/// The odds of a stop just after a thread has been started are divided by this.
const RARITY_AFTER_SPAWN: u64 = 16;

/// Where the program's atomic operations look for a hook, and the hook to put there.
static REPORTING: OnceLock<(&AtomicPtr<()>, Hook)> = OnceLock::new();

/// The hook is put in its slot only when a run begins, so an ordinary run does not pay for it.
pub fn report_atomics_with(slot: &'static AtomicPtr<()>, hook: Hook) {
    REPORTING.get_or_init(|| (slot, hook));
}

pub(super) fn begin_reporting_atomics() {
    REPORTING.get().inspect(|(slot, hook)| slot.store(*hook as *mut (), Release));
}

pub fn before_atomic(operation: Operation) {
    intercept(|mode| {
        let stretch = Stretch::update(|stretch| {
            if !operation.could_count_references() && operation.kind != Kind::AfterLoad {
                stretch.spins += 1;
                if mode == Mode::User {
                    stretch.watch(operation.address);
                }
            }
            *stretch
        });
        if stand_aside_if_spinning(&stretch) {
            return;
        }
        if mode == Mode::User {
            return consider(&stretch, operation);
        }
        with_world(|_, world| {
            if world.is_pilot() && (stretch.has_returned || world.this_thread().is_at_chore) {
                world.survey.add_runtimes_own(operation.address);
            }
        });
    });
}

/// The thread has asked the system for something that was not there, and may be doing so in a loop.
pub fn count_attempt() {
    stand_aside_if_spinning(&Stretch::update(|stretch| {
        stretch.spins += SPINS_PER_ATTEMPT;
        *stretch
    }));
}

fn stand_aside_if_spinning(stretch: &Stretch) -> bool {
    if stretch.spins < SPINS && stretch.repeats < REPEATS {
        return false;
    }
    // A thread that has been alone for long is given longer, since standing aside is then only a cost.
    let patience =
        with_world(|run, world| if run.lanes.has_ready() { 0 } else { world.lone_asides });
    let is_spinning = stretch.spins >= SPINS || stretch.repeats / REPEATS > patience.unwrap_or(0);
    if is_spinning {
        stand_aside(TIME_PER_SPIN * stretch.spins);
    }
    is_spinning
}

fn consider(stretch: &Stretch, operation: Operation) {
    let how = (operation.kind as u64) << 8 | u64::from(operation.ordering);
    let context = context_of_stop(stretch, how);
    let Some(visit) = with_world(|run, world| visit(run, world, stretch, context, operation))
    else {
        return;
    };
    if visit.stops {
        block(Reason::Stopped, None);
    }
    if operation.kind == Kind::AfterLoad {
        return;
    }
    if visit.is_worth_naming {
        let touch = Here::Touch { address: operation.address, is_write: operation.writes() };
        with_world(|run, _| run.note_calls(touch));
    }
    Stretch::update(|stretch| stretch.has_acted |= visit.acts);
}

/// A hash of the calls that have led here and of `how` the thread acts, short enough for a schedule.
fn context_of_stop(stretch: &Stretch, how: u64) -> u64 {
    mix(stretch.context(), how) >> (u64::BITS - Forced::CONTEXT_BITS)
}

/// What becomes of one atomic operation.
#[derive(Default)]
struct Visit {
    stops: bool,
    /// Another lane could see it.
    acts: bool,
    is_worth_naming: bool,
}

fn visit(
    run: &mut Run,
    world: &mut World,
    stretch: &Stretch,
    context: u64,
    operation: Operation,
) -> Visit {
    let (task, could_stop) = (run.stepping.task(), stretch.has_acted && has_company(run, world));
    if world.is_pilot() {
        run.observed().operations += 1;
        let (site, origin, step) = (run.tasks[task].site, stretch.origin, run.steps());
        world.survey.add(Access { task, site, origin, step, context, operation, could_stop });
    }
    let points = &world.briefing.stop_points;
    // The first pilots have no points yet, and take any operation for one that another lane sees.
    let Some(point) = points.get(&context) else {
        return Visit { acts: points.is_empty(), ..Visit::default() };
    };
    let is_contested = (point.only_visits.as_ref())
        .is_none_or(|contested| contested.contains(&world.survey.count_visit(task, context)));
    // Every visit is put to the chooser, since a schedule counts them all.
    let rarity = point.rarity.filter(|_| could_stop && is_contested && !stretch.is_failing);
    Visit {
        stops: !run.is_over() && run.choose_rarely(ChoiceKind::Preempt, 2, rarity, context) == 1,
        acts: is_contested,
        // An unlock says no more than its lock did, and its line is often only a closing brace.
        is_worth_naming: is_contested && !(point.is_in_lock && operation.could_unlock()),
    }
}

/// A new thread may get ahead of the one that has started it, whatever that does next.
pub fn after_spawn() {
    let context = context_of_stop(&Stretch::get(), 0);
    let choose = |run: &mut Run| {
        run.choose_rarely(ChoiceKind::Preempt, 2, Some(RARITY_AFTER_SPAWN), context)
    };
    if with_world(|run, _| !run.is_over() && choose(run) == 1) == Some(true) {
        block(Reason::Stopped, None);
    }
}
