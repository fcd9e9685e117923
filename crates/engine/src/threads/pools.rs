//! The threads that poll a runtime's tasks, or that run its blocking jobs.

use std::sync::Arc;

/// A thread's number within one run. The test's own thread is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadId(pub usize);

impl ThreadId {
    pub const BODY: Self = Self(0);
}

/// A pool's number within one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolId(pub usize);

pub type StartThread = Arc<dyn Fn() + Send + Sync>;

pub struct Pool {
    /// Starts one more thread. With none, the pool borrows a thread that drives it in `block_on`.
    pub start_thread: Option<StartThread>,
    /// How many of its tasks can be in the middle of a poll, each on a thread.
    pub size: usize,
    /// Its tasks are spread over this many threads, even where one would do.
    pub spread: usize,
    /// Its tasks run only while a thread drives it, as those of a current-thread runtime do.
    pub needs_driving: bool,
    /// Its tasks are not polled any more.
    pub is_stopped: bool,
    /// Its threads exit as soon as they are free.
    pub is_dismissed: bool,
    pub threads: Vec<ThreadId>,
    /// The threads that drive it, in the order in which they came.
    pub driven_by: Vec<ThreadId>,
    /// How many of its tasks are in the middle of a poll.
    pub polls: usize,
    /// How many of those polls are in `block_in_place`, for which a runtime finds another thread.
    pub polls_in_place: usize,
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self {
            start_thread: None,
            size,
            spread: 1,
            needs_driving: false,
            is_stopped: false,
            is_dismissed: false,
            threads: Vec::new(),
            driven_by: Vec::new(),
            polls: 0,
            polls_in_place: 0,
        }
    }

    /// The threads that may begin a poll now, if they are free.
    pub fn candidates(&self) -> &[ThreadId] {
        match self.start_thread {
            _ if self.is_stopped || (self.needs_driving && self.driven_by.is_empty()) => &[],
            None => &self.driven_by[..self.driven_by.len().min(1)],
            Some(_) if self.polls < self.size + self.polls_in_place => &self.threads,
            Some(_) => &[],
        }
    }

    /// Has its threads exit. Gives back the means to start more, which keeps the runtime alive.
    pub fn dismiss(&mut self) -> Option<StartThread> {
        (self.is_stopped, self.is_dismissed) = (true, true);
        self.start_thread.take()
    }

    pub fn has_room_for_a_thread(&self) -> bool {
        !self.is_dismissed && self.threads.len() < self.size + self.polls_in_place
    }
}
