//! What a thread has done in its present stretch of code, which is one poll, one job or the thread's
//! own function. A stretch never changes thread, so this outlasts a stop.

use std::{cell::Cell, task::Waker};

use interleavings_core::{
    model::{Site, mix},
    source::{cut_stacks_at, stack_position},
};

/// Code that goes on polling after this many operations have yielded is waiting for one by hand.
const MOST_OPERATIONS_HELD: u32 = 64;

#[derive(Clone, Copy)]
pub struct Stretch {
    /// Where the stack was when the stretch began.
    stack_base: usize,
    /// Backtraces leave out the calls that had begun at this position of the stack.
    stack_cut: usize,
    /// A hash of where its task was spawned.
    pub origin: u64,
    /// The address in the waker that a task of a `LocalSet` is being polled with.
    local_waker: Option<usize>,
    /// How many branches of `select!`s and `join!`s the poll is inside.
    pub branchings: u32,
    /// How many calls of `poll!` and its like the poll is inside.
    pub polls_by_hand: u32,
    /// How many of tokio's operations the poll has come to.
    pub operations: u32,
    /// The poll was made to yield, and has since come to this many more of tokio's operations.
    pub forced_to_yield: Option<u32>,
    /// The code that is running was given a forced yield, and has not passed it on. It has once the
    /// next branch of a `join!` begins.
    pub holds_yield: bool,
    /// In this step it has done something that another lane could see.
    pub has_acted: bool,
    /// How many atomic operations it has made in this step, apart from those on reference counts.
    pub spins: u32,
    /// The address of one of those operations, which a loop would come back to.
    watched: usize,
    /// How often it has come back to that address.
    pub repeats: u32,
    /// The test's body has panicked in this step. It is not stopped while it unwinds, since what
    /// others then made of its dropped values would hide that panic.
    pub is_failing: bool,
    /// It is a blocking job that a hosted runtime has given to the engine.
    pub is_job: bool,
    /// The task's own code has returned, and what follows is the runtime's.
    pub has_returned: bool,
}

thread_local!(static STRETCH: Cell<Stretch> = const { Cell::new(Stretch::NONE) });

impl Stretch {
    pub const NONE: Self = Self {
        stack_base: 0,
        stack_cut: usize::MAX,
        origin: 0,
        local_waker: None,
        branchings: 0,
        polls_by_hand: 0,
        operations: 0,
        forced_to_yield: None,
        holds_yield: false,
        has_acted: false,
        spins: 0,
        watched: 0,
        repeats: 0,
        is_failing: false,
        is_job: false,
        has_returned: false,
    };

    pub fn get() -> Self {
        STRETCH.get()
    }

    pub fn update<T>(change: impl FnOnce(&mut Self) -> T) -> T {
        let mut stretch = STRETCH.get();
        let value = change(&mut stretch);
        STRETCH.set(stretch);
        value
    }

    /// A poll of the task from `site`, which is about to begin in the caller's frame.
    #[inline(always)]
    pub fn of_poll(site: Site, local_waker: Option<&Waker>) -> Self {
        let stack_base = stack_position();
        Self {
            stack_base,
            stack_cut: stack_base,
            origin: mix(site.line().into(), site.column().into()),
            local_waker: local_waker.map(|waker| waker.data().addr()),
            ..Self::NONE
        }
    }

    /// The blocking job from `site`, which is about to begin in the caller's frame.
    #[inline(always)]
    pub fn of_job(site: Site) -> Self {
        Self { is_job: true, ..Self::of_poll(site, None) }
    }

    /// The function of a thread that was started in the context `origin`.
    pub fn of_thread(origin: u64) -> Self {
        Self { stack_base: stack_position(), origin, ..Self::NONE }
    }

    /// Makes this the thread's stretch, and gives the one that it replaces.
    pub fn begin(self) -> Self {
        cut_stacks_at(self.stack_cut);
        STRETCH.replace(self)
    }

    pub fn note_action() {
        Self::update(|stretch| stretch.has_acted = true);
    }

    /// Counts an operation of the test's at `address`, which `spins` has counted already. Watching a
    /// new address ever more rarely finds a loop of any length (Brent, BIT 20, 1980).
    pub fn watch(&mut self, address: usize) {
        if address == self.watched {
            self.repeats += 1;
        } else if self.spins.is_power_of_two() {
            (self.watched, self.repeats) = (address, 0);
        }
    }

    /// Forgets what it has done in the step that has ended.
    pub fn begin_step(&mut self) {
        (self.has_acted, self.is_failing, self.spins, self.watched, self.repeats) =
            Default::default();
    }

    /// Whether the poll was made to yield, and that is still on its way up to the task.
    pub fn is_yielding(&self) -> bool {
        self.forced_to_yield.is_some_and(|held| held < MOST_OPERATIONS_HELD)
    }

    pub fn is_local_waker(&self, waker: &Waker) -> bool {
        self.local_waker == Some(waker.data().addr())
    }

    /// A hash that stands for the task and for the chain of calls that have led here.
    pub fn context(&self) -> u64 {
        mix(self.origin, self.stack_base.wrapping_sub(stack_position()) as u64)
    }
}
