//! Stops a thread at an atomic operation, which the compiler has made call us, or at one on a file.

use std::sync::{
    OnceLock,
    atomic::{AtomicPtr, Ordering::Release},
};

use interleavings_core::{
    executor::{Here, Run},
    model::{Interest, mix},
    source::Stack,
};
use interleavings_protocol::atomics::{Hook, Kind, Operation};

use super::{
    aside::stand_aside_if_spinning,
    block::{Reason, block},
    idle::has_company,
    mode::Mode,
    objects::{operation_on, outside_memory},
    paths::PathId,
    spin::Spin,
    stretch::Stretch,
    surveyor::Visit,
    turn::{intercept, with_world},
    watch::{Watch, Whereabouts},
    world::World,
};

/// Where the program's atomic operations look for a hook, and the hook to put there.
static REPORTING: OnceLock<(&AtomicPtr<()>, Hook)> = OnceLock::new();

/// The hook is put in its slot only when a run begins, so an ordinary run does not pay for it.
pub fn report_atomics_with(slot: &'static AtomicPtr<()>, hook: Hook) {
    REPORTING.get_or_init(|| (slot, hook));
}

pub(super) fn begin_reporting_atomics() {
    REPORTING.get().inspect(|(slot, hook)| slot.store(*hook as *mut (), Release));
}

/// Counts `operation`, and says where it is if [`before_atomic`] must have a look at it. This is all
/// that most operations cost.
#[inline(always)]
pub fn glance_at(operation: Operation) -> Option<Whereabouts> {
    let mode = Some(Mode::current()).filter(|&mode| mode != Mode::Engine)?;
    let how = (operation.kind as u64) << 8 | u64::from(operation.ordering);
    let is_counted = !operation.could_count_references() && operation.kind != Kind::AfterLoad;
    let may_spin = is_counted && Spin::count((mode == Mode::User).then_some(operation.address));
    let here = Whereabouts::here(&Stretch::get(), how);
    let is_watched =
        if mode == Mode::User { here.may_be_watched() } else { Watch::may_be_surveyed() };
    (may_spin || is_watched).then_some(here)
}

pub fn before_atomic(operation: Operation, here: Whereabouts) {
    intercept(|mode| {
        stand_aside_if_spinning();
        if mode == Mode::User {
            return consider(&[operation], here.context());
        }
        with_world(|_, world| {
            let is_runtimes = Stretch::get().has_returned || world.this_thread().is_at_chore;
            if let Some(surveyor) = world.surveyor.as_mut().filter(|_| is_runtimes) {
                surveyor.note_runtimes_own(operation.address);
            }
        });
    });
}

/// What an operation does with a file or a folder.
#[derive(Clone, Copy)]
pub enum FileUse {
    Read,
    Write,
    /// It may add the path to its folder, or take it out.
    Entry,
    /// It reads the entries of the folder.
    List,
}

/// The test's code is about to use these `paths`, of which there is at least one.
#[inline(never)]
pub fn before_file_operation(paths: &[PathId], file_use: FileUse) {
    let here = Whereabouts::here(&Stretch::get(), u64::from(u16::MAX) + 1 + file_use as u64);
    if !here.may_be_watched() {
        return;
    }
    let on = |name, writes| operation_on(outside_memory(name), writes);
    // Changes to two entries commute, and a listing commutes with neither. So on a folder's list, it is
    // the listing that counts as a write.
    let list_of = |folder| mix(folder, 0);
    let operations = |&PathId { own, folder }: &PathId| match file_use {
        FileUse::Read => vec![on(own, false)],
        FileUse::Write => vec![on(own, true)],
        FileUse::Entry => vec![on(own, true), on(list_of(folder), false)],
        FileUse::List => vec![on(list_of(own), true), on(own, false)],
    };
    // Code in C may have no frame pointers.
    let context = here.context_of(Stack::here().digest());
    consider(&Vec::from_iter(paths.iter().flat_map(operations)), context);
}

/// `operations` are made as one, and the first stands for all of them.
fn consider(operations: &[Operation], context: u64) {
    stop_if_chosen(context, operations[0].address);
    // Others may have run meanwhile, so only now is the operation the next one.
    with_world(|run, world| {
        for &operation in operations {
            if let Some(visit) = visit(run, world, context) {
                world.surveyor.iter_mut().for_each(|surveyor| surveyor.add(&visit, operation));
            }
            if run.is_traced() && world.briefing.learned.contested.contains(&context) {
                run.note_calls(Here::Touch {
                    address: operation.address,
                    is_write: operation.writes(),
                    may_count_references: operation.could_count_references(),
                });
            }
        }
    });
}

/// A new thread may get ahead of the one that has started it, whatever that does next.
pub fn after_spawn() {
    consider_gap(Interest::Minor);
}

/// What a branch of a `select!` waits for may come before the next branch is polled, even if that is
/// a timer or a socket, whose operations are its runtime's own.
pub fn between_branches() {
    consider_gap(Interest::Branching);
}

/// A call that begins with the spawn of a task has no earlier place to stop. Diagnosis needs one, to
/// learn whether a stop inside that call would do as well before it.
pub fn before_task_spawn() {
    let context = consider_gap(Interest::Private);
    with_world(|run, world| {
        world.surveyor.iter_mut().for_each(|surveyor| surveyor.have_named(context));
        if world.watch.contains(context) {
            run.note_calls(Here::Gap);
        }
    });
}

/// A place to stop that is no atomic operation. Gives its context.
fn consider_gap(interest: Interest) -> u64 {
    let context = Whereabouts::here(&Stretch::get(), u64::from(u16::MAX)).context();
    with_world(|run, world| {
        let visit = visit(run, world, context)?;
        world.surveyor.as_mut().map(|surveyor| surveyor.add_gap(&visit, interest))
    });
    stop_if_chosen(context, 0);
    context
}

fn stop_if_chosen(context: u64, object: usize) {
    // Every visit to a watched context is put to the chooser, since a schedule counts them all.
    let stops = with_world(|run, world| {
        world.watch.contains(context)
            && !run.is_over()
            && run.chooses_stop(
                context,
                object,
                has_company(run, world) && !Stretch::get().is_failing,
            )
    });
    if stops == Some(true) {
        block(Reason::Stopped, None);
    }
}

/// `None` unless the run is surveyed, and on the record.
fn visit(run: &Run, world: &World, context: u64) -> Option<Visit> {
    world.surveyor.as_ref().filter(|_| !run.is_off_record())?;
    let task = run.stepping.task();
    Some(Visit {
        task,
        lane: run.lanes.key_of(task),
        context,
        site: run.tasks[task].site,
        origin: Stretch::get().origin,
        has_company: has_company(run, world),
    })
}
