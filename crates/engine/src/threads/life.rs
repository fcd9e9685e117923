//! How threads and tasks come into a run, and how threads leave it.

use std::{cell::Cell, mem::ManuallyDrop, sync::Arc};

use interleavings_core::{
    executor::{Here, Run, TaskId, TaskKind},
    model::{Site, mix},
    source::is_users,
};

use super::{
    ending::end_run,
    mode::Mode,
    pools::ThreadId,
    roster::{Home, PollFn, Post},
    scheduler::pass_turn,
    seat::Seat,
    stretch::Stretch,
    turn::{Duty, Turn, with_world},
    watch::Whereabouts,
    world::World,
};

thread_local! {
    /// What a pool's thread was first given the turn for, until it has come to its loop.
    static FIRST_DUTY: Cell<Option<ManuallyDrop<Duty>>> = const { Cell::new(None) };
}

/// A thread of the run that has yet to run any of its code.
pub struct Newcomer {
    pub id: ThreadId,
    seat: Arc<Seat>,
    /// The context of the call that starts it.
    origin: u64,
}

impl Newcomer {
    /// Adds the thread that the holder of the turn is starting.
    pub fn announce(run: &mut Run, world: &mut World) -> Self {
        let (post, birth) = match world.this_thread().hires_for.take() {
            Some(pool) => {
                (Post { pool: Some(pool), root: None }, world.roster.next_thread_id().0 as u64)
            }
            None => {
                let task = add_lane(run, TaskKind::Thread, None);
                (Post { pool: None, root: Some(task) }, run.lanes.key_of(task).0)
            }
        };
        let id = world.roster.add_thread(post, mix(world.entropy_seed(), birth));
        Self::of(id, world, Whereabouts::here(&Stretch::get(), 0).context())
    }

    pub(super) fn of(id: ThreadId, world: &World, origin: u64) -> Self {
        Self { id, seat: Arc::clone(&world.roster[id].seat), origin }
    }

    /// Takes back the thread `id`, which the system would not start.
    pub fn withdraw(id: ThreadId, run: &mut Run, world: &mut World) {
        world.roster[id].task.inspect(|&task| run.finish_task(task));
        world.roster.remove_thread(id);
    }

    /// Waits, on the new thread, for its first turn.
    pub fn arrive(self) {
        let duty = Mode::Engine.during(|| Turn::wait(&self.seat));
        self.begin(duty);
    }

    pub(super) fn begin(self, duty: Option<Duty>) {
        let is_in_a_pool = Mode::Engine.during(|| {
            with_world(|run, world| {
                let thread = world.this_thread();
                if thread.task.is_some() {
                    thread.posts.clear();
                    run.stepping.end_activity();
                }
                thread.task.is_none()
            })
        });
        Stretch::of_thread(self.origin).begin();
        if is_in_a_pool == Some(true) {
            FIRST_DUTY.set(duty.map(ManuallyDrop::new));
            Mode::Runtime.set();
        }
    }
}

pub(super) fn take_first_duty() -> Option<Duty> {
    FIRST_DUTY.take().map(ManuallyDrop::into_inner)
}

/// This thread has run the last of the test's code, and its destructors too.
pub fn exit_thread() {
    let is_body = with_world(|run, world| {
        if world.holder != ThreadId::BODY {
            if world.this_thread().task.is_some() {
                run.end_last_poll();
            }
            world.roster.remove_thread(world.holder);
        }
        world.holder == ThreadId::BODY
    });
    if is_body == Some(true) { end_run() } else { pass_turn() }
}

/// Adds a task that is ready to start. With no `site`, it has that of the task that spawns it.
pub fn spawn_task(
    run: &mut Run,
    world: &mut World,
    kind: TaskKind,
    site: Option<Site>,
    home: Home,
    poll: PollFn,
) -> TaskId {
    let task = add_lane(run, kind, site);
    world.roster.add_task(task, home, poll);
    task
}

/// Adds a task that only this thread polls. `None` unless the thread is in a hosted `block_on`, or is
/// one of a runtime's own, since any other is never free to poll it.
pub fn spawn_here(kind: TaskKind, site: Site, poll: PollFn) -> Option<TaskId> {
    with_world(|run, world| {
        let (home, can_poll) = (Home::Thread(world.holder), !world.this_thread().posts.is_empty());
        can_poll.then(|| spawn_task(run, world, kind, Some(site), home, poll))
    })?
}

fn add_lane(run: &mut Run, kind: TaskKind, site: Option<Site>) -> TaskId {
    run.note_calls(Here::Act);
    let task = run.spawn(kind, None, site.unwrap_or(run.tasks[run.stepping.task()].site));
    if run.is_traced() && !site.is_some_and(is_users) {
        run.note_calls(Here::Spawn(run.lanes.key_of(task)));
    }
    task
}
