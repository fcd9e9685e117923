//! The tasks of the library's `spawn` and `defer`. The library keeps their futures.

use std::task::{Context, Poll};

use interleavings_core::{
    executor::{Run, TaskKind},
    model::{FailureKind, Fault, Place, Site},
};
use interleavings_protocol::hooks::{Polled, Spawn, TaskPoll};

use crate::threads::{Stretch, World, as_user, discard_if_yield_was_lost, spawn_here, with_world};

/// Adds a task for this thread to poll. False if this thread polls none.
pub fn spawn(spawn: Spawn, site: Site, mut poll: TaskPoll) -> bool {
    let kind = match spawn {
        Spawn::Future => TaskKind::Spawned,
        Spawn::Callback => TaskKind::Callback,
    };
    let is_added = spawn_here(kind, site, Box::new(move |cx| step(spawn, site, cx, &mut poll)));
    if is_added.is_some() && spawn == Spawn::Callback {
        with_world(|run, _| run.callbacks.note_deferred());
    }
    is_added.is_some()
}

/// This has a frame of its own, since a stretch measures the stack from where it began.
#[inline(never)]
fn step(spawn: Spawn, site: Site, cx: &mut Context<'_>, poll: &mut TaskPoll) -> Poll<()> {
    Stretch::of_poll(site, None).begin();
    let polled = as_user(|| poll(cx));
    if polled == Polled::Pending {
        return Poll::Pending;
    }
    with_world(|run, world| {
        discard_if_yield_was_lost(run, world);
        if polled == Polled::Panicked {
            fail_with_panic(spawn, site, run, world);
        }
    });
    Poll::Ready(())
}

fn fail_with_panic(spawn: Spawn, site: Site, run: &mut Run, world: &mut World) {
    let (panic, origin) = (world.panics.take_last_of(world.holder), Place::from(site));
    let note = match spawn {
        Spawn::Future if run.config.allow_task_panics => return,
        Spawn::Future => format!("in the task spawned at {origin}"),
        Spawn::Callback => format!("in the callback from {origin}"),
    };
    let unseen = || Fault::at(FailureKind::Panic, [origin], "the task has panicked".to_owned());
    let mut fault = panic.unwrap_or_else(unseen);
    fault.notes.push(note);
    run.fail(fault);
}
