//! The turn, which is the right to run, and how its holder reaches the run and the world.

use std::{
    cell::Cell,
    mem::{self, ManuallyDrop},
    sync::Arc,
    task::Waker,
};

use interleavings_core::executor::{Handover, Run, is_run_at_hand, with_run};

use super::{drivers::Drive, mode::Mode, pools::ThreadId, seat::Seat, world::World};

thread_local! {
    /// It has no destructor, since a thread keeps its turn through those of its thread-locals.
    static WORLD: Cell<Option<ManuallyDrop<Box<World>>>> = const { Cell::new(None) };
}

/// What a thread is given the turn for.
pub enum Duty {
    /// To poll the task that is stepping, with this waker, or to start if it is that task.
    Poll(Waker),
    /// To go on from where it was stopped or blocked.
    Resume,
    /// To wake the wakers of a gate that has opened, and then to poll its task if that is woken.
    OpenGate,
    /// To wake them, for a task that cannot be polled now. This and those below are chores.
    WakeGate,
    Drive(Drive),
    Exit,
}

/// The turn, while no thread holds it.
pub struct Turn {
    pub run: Handover,
    pub world: Box<World>,
}

struct Delivery {
    turn: Turn,
    duty: Duty,
}

impl Turn {
    /// Takes it from this thread, which must hold it.
    pub fn take() -> Self {
        let world = WORLD.take().expect("this thread holds the turn");
        Self { run: Handover::take(), world: ManuallyDrop::into_inner(world) }
    }

    pub fn accept(self) {
        self.run.accept();
        with_run(|run| self.world.watch.keep(run));
        WORLD.set(Some(ManuallyDrop::new(self.world)));
    }

    pub fn give(mut self, thread: ThreadId, duty: Duty) {
        self.world.holder = thread;
        let seat = Arc::clone(&self.world.roster[thread].seat);
        seat.give(Box::new(Delivery { turn: self, duty }));
    }

    /// Waits until this thread holds the turn. `None` if it is released instead.
    pub fn wait(seat: &Seat) -> Option<Duty> {
        let Delivery { turn, duty } = *seat.wait()?.downcast().expect("only `give` fills a seat");
        turn.accept();
        Some(duty)
    }
}

fn holds_turn() -> bool {
    let world = WORLD.take();
    let is_there = world.is_some();
    WORLD.set(world);
    is_there && is_run_at_hand()
}

/// Does the engine's own `work`, if this thread holds a turn.
pub fn enter<T>(work: impl FnOnce() -> T) -> Option<T> {
    holds_turn().then(|| Mode::Engine.during(work))
}

/// The same, for a call that the engine's own code may make too. That gets `None`.
pub fn intercept<T>(work: impl FnOnce(Mode) -> T) -> Option<T> {
    let mode = Some(Mode::current()).filter(|&mode| mode != Mode::Engine)?;
    enter(|| work(mode))
}

/// Calls back into the test's code, which may then be stopped.
pub fn as_user<T>(work: impl FnOnce() -> T) -> T {
    Mode::User.during(work)
}

/// `None` unless this thread holds a turn, as it does not once its run is over. None of the test's
/// code may run in `work`, and no waker may be woken there.
pub fn with_world<T>(work: impl FnOnce(&mut Run, &mut World) -> T) -> Option<T> {
    with_run(|run| {
        let mut world = WORLD.take()?;
        let value = work(run, &mut world);
        WORLD.set(Some(world));
        Some(value)
    })?
}

/// For the child of a `fork` in the test, which has none of the run's other threads.
pub fn forget_turn() {
    if holds_turn() {
        mem::forget(Turn::take());
    }
}
