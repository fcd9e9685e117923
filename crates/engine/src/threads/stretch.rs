//! What a thread has done in its present stretch of code, which is one poll, one job or the thread's
//! own function. A stretch never changes thread, so this outlasts a stop.

use std::{cell::Cell, task::Waker};

use interleavings_core::{
    model::{Site, mix},
    source::{StackCut, stack_position},
};

/// Code that goes on polling after this many operations have yielded is waiting for one by hand.
const MOST_OPERATIONS_HELD: u32 = 64;

#[derive(Clone, Copy)]
pub struct Stretch {
    /// Where the stack was when the stretch began.
    pub(super) stack_base: usize,
    /// Where its backtraces end.
    stack_cut: StackCut,
    /// A hash of where its task was spawned.
    pub origin: u64,
    /// The address in the waker of a `LocalSet`'s task or of a `FuturesUnordered`'s future, if one is
    /// being polled and its wake-up is sure to reach the task.
    pub inner_waker: Option<usize>,
    /// How many branches of `select!`s and `join!`s the poll is inside.
    pub branchings: u32,
    /// How many of those branches are futures of a `FuturesUnordered`.
    pub sets: u32,
    /// How many calls of `poll!` and its like the poll is inside.
    pub polls_by_hand: u32,
    /// How many of tokio's operations the poll has come to.
    pub operations: u32,
    /// The poll was made to yield, and has since come to this many more of tokio's operations.
    pub forced_to_yield: Option<u32>,
    /// The code that is running was given a forced yield, and has not passed it on. It has once the
    /// next branch of a `join!` begins.
    pub holds_yield: bool,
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
    const NONE: Self = Self {
        stack_base: 0,
        stack_cut: StackCut::NONE,
        origin: 0,
        inner_waker: None,
        branchings: 0,
        sets: 0,
        polls_by_hand: 0,
        operations: 0,
        forced_to_yield: None,
        holds_yield: false,
        is_failing: false,
        is_job: false,
        has_returned: false,
    };

    #[inline(always)]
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
    pub fn of_poll(site: Site, inner_waker: Option<&Waker>) -> Self {
        let stack_base = stack_position();
        Self {
            stack_base,
            stack_cut: StackCut { position: stack_base, is_called: false },
            origin: mix(site.line().into(), site.column().into()),
            inner_waker: inner_waker.map(|waker| waker.data().addr()),
            ..Self::NONE
        }
    }

    /// The same, for the future of the `block_on` at `site`.
    #[inline(always)]
    pub fn of_root(site: Site) -> Self {
        let poll = Self::of_poll(site, None);
        Self { stack_cut: StackCut { is_called: true, ..poll.stack_cut }, ..poll }
    }

    /// The blocking job from `site`, which is about to begin in the caller's frame.
    #[inline(always)]
    pub fn of_job(site: Site) -> Self {
        Self { is_job: true, ..Self::of_poll(site, None) }
    }

    /// The drop of the future of the task from `site`, somewhere below the start of `outer`.
    pub fn of_drop(site: Site, outer: Self) -> Self {
        let Self { stack_base, .. } = outer;
        let stack_cut = StackCut { position: stack_base, is_called: false };
        Self { stack_base, stack_cut, ..Self::of_poll(site, None) }
    }

    /// The function of a thread that was started in the context `origin`, or a pool's work for one task.
    pub fn of_thread(origin: u64) -> Self {
        Self { stack_base: stack_position(), origin, ..Self::NONE }
    }

    /// Makes this the thread's stretch, and gives the one that it replaces.
    pub fn begin(self) -> Self {
        self.stack_cut.apply();
        STRETCH.replace(self)
    }

    /// The poll enters a branch, or leaves one.
    pub fn note_branch(is_entering: bool) {
        let change = if is_entering { 1 } else { -1 };
        Self::update(|stretch| {
            stretch.branchings = stretch.branchings.saturating_add_signed(change);
            stretch.holds_yield &= !is_entering;
        });
    }

    /// Whether the poll was made to yield, and that is still on its way up to the task.
    pub fn is_yielding(&self) -> bool {
        self.forced_to_yield.is_some_and(|held| held < MOST_OPERATIONS_HELD)
    }

    pub fn is_inner_waker(&self, waker: &Waker) -> bool {
        self.inner_waker == Some(waker.data().addr())
    }
}
