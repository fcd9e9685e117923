//! The poll that a thread is in. A poll never changes thread, so this outlasts a suspension.

use std::{cell::Cell, task::Waker};

use crate::model::{Site, mix};

/// Code that goes on polling after this many operations have yielded is waiting for one by hand.
const MOST_OPERATIONS_HELD: u32 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct PollState {
    /// Where the stack was when it began, and a hash of its task's line.
    stack_base: usize,
    origin: u64,
    /// The data of the waker that a task in a `LocalSet` is being polled with.
    local_waker: Option<usize>,
    /// How many `select!`s and `join!`s it is inside.
    pub branchings: u32,
    /// How many of tokio's operations it has come to.
    pub operations: u32,
    /// It was made to yield, and has since come to this many more of them.
    pub forced_to_yield: Option<u32>,
    /// Since it began or was resumed, it has done something that another task could see.
    pub has_acted: bool,
    /// Its atomic operations since then, other than on reference counts.
    pub spins: u32,
    /// Those of them at which tasks meet.
    pub contested_spins: u32,
    pub is_in_allocator: bool,
    /// The task's own code has returned, and what follows is tokio's.
    pub has_returned: bool,
}

thread_local!(static POLL: Cell<PollState> = const { Cell::new(PollState::NONE) });

impl PollState {
    const NONE: Self = Self {
        stack_base: 0,
        origin: 0,
        local_waker: None,
        branchings: 0,
        operations: 0,
        forced_to_yield: None,
        has_acted: false,
        spins: 0,
        contested_spins: 0,
        is_in_allocator: false,
        has_returned: false,
    };

    pub fn get() -> Self {
        POLL.get()
    }

    pub fn update<T>(change: impl FnOnce(&mut Self) -> T) -> T {
        let mut state = POLL.get();
        let value = change(&mut state);
        POLL.set(state);
        value
    }

    /// Begins the poll of a task from `origin`, and gives the state of the one that it is inside.
    pub fn begin(origin: Site, local_waker: Option<&Waker>) -> Self {
        POLL.replace(Self {
            stack_base: stack_position(),
            origin: mix(origin.line().into(), origin.column().into()),
            local_waker: local_waker.map(|waker| waker.data().addr()),
            ..Self::NONE
        })
    }

    pub fn restore(self) {
        POLL.set(self);
    }

    /// Whether it was made to yield, and that is still on its way up to the task.
    pub fn is_yielding(&self) -> bool {
        self.forced_to_yield.is_some_and(|held| held < MOST_OPERATIONS_HELD)
    }

    pub fn is_local_waker(&self, waker: &Waker) -> bool {
        self.local_waker == Some(waker.data().addr())
    }

    /// Stands for the task and the chain of calls that have led here.
    pub fn context(&self) -> u64 {
        mix(self.origin, self.stack_base.wrapping_sub(stack_position()) as u64)
    }
}

#[inline(never)]
fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
