//! A thread that the test has started, or a blocking job. It runs in turns, while the run waits.
//!
//! A turn ends when the thread blocks in a way that we see, or exits. If it blocks in another
//! system call, or works on for long, it is *loose*: it goes on beside the run until it next blocks.

use std::{
    sync::{
        Condvar, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use super::futex::{self, Blockage, Outcome};
use crate::{os_thread::OsThread, sync::lock};

/// How often the run looks at a thread whose turn it is.
const LOOK_EVERY: Duration = Duration::from_micros(500);
/// A thread that is found asleep this many times in a row is blocked.
const LOOKS_ASLEEP: u32 = 4;
const LONGEST_TURN: Duration = Duration::from_secs(2);
/// How often a thread that is held looks at whether the run is waiting for it.
const LOOK_BACK_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Default)]
pub(super) enum State {
    /// It waits for a turn, and the run knows.
    #[default]
    Held,
    /// It has had a turn, with this outcome of its last wait.
    Running(Outcome),
    /// It waits for a turn, and the run has yet to hear why.
    Blocked(Blockage),
    /// It takes no more turns, and its time and its waits are real.
    Released,
    Exited,
}

#[derive(Default)]
pub(super) struct Thread {
    state: Mutex<State>,
    changed: Condvar,
    os_thread: OnceLock<OsThread>,
    /// A futex for those who join it.
    pub has_exited: AtomicU32,
}

impl Thread {
    pub fn state(&self) -> State {
        *lock(&self.state)
    }

    /// On the thread itself: ends its turn, and waits for the next. `None` if there will be none.
    ///
    /// `holds_run_up` tells when a poll is blocked on this thread in a way that we cannot see.
    pub fn block(
        &self,
        blockage: Option<Blockage>,
        mut holds_run_up: impl FnMut() -> bool,
    ) -> Option<Outcome> {
        self.os_thread.get_or_init(OsThread::current);
        let mut state = lock(&self.state);
        if let (State::Running(_), Some(blockage)) = (*state, blockage) {
            *state = State::Blocked(blockage);
            self.changed.notify_all();
        }
        loop {
            match *state {
                State::Running(outcome) => return Some(outcome),
                State::Released | State::Exited => return None,
                State::Held | State::Blocked(_) => {}
            }
            let has_timed_out;
            (state, has_timed_out) = self.wait(state, LOOK_BACK_EVERY);
            if has_timed_out && matches!(*state, State::Held | State::Blocked(_)) && holds_run_up()
            {
                *state = State::Released;
            }
        }
    }

    /// On the thread itself.
    pub fn exit(&self) {
        self.has_exited.store(1, SeqCst);
        futex::wake(self.has_exited.as_ptr().addr(), usize::MAX);
        self.set(State::Exited);
    }

    /// Lets it go if it is held, and waits for the end of its turn. `start` is called in between.
    pub fn take_turn(&self, outcome: Outcome, start: impl FnOnce()) -> State {
        let mut state = lock(&self.state);
        if matches!(*state, State::Held) {
            *state = State::Running(outcome);
            self.changed.notify_all();
        }
        start();
        let (started, mut looks_asleep) = (Instant::now(), 0);
        while matches!(*state, State::Running(_))
            && looks_asleep < LOOKS_ASLEEP
            && started.elapsed() < LONGEST_TURN
        {
            let has_timed_out;
            (state, has_timed_out) = self.wait(state, LOOK_EVERY);
            if has_timed_out {
                // It must not be found asleep on this very lock.
                drop(state);
                let is_asleep = self.os_thread.get().is_some_and(|thread| thread.is_asleep());
                looks_asleep = if is_asleep { looks_asleep + 1 } else { 0 };
                state = lock(&self.state);
            }
        }
        let found = *state;
        if matches!(found, State::Blocked(_)) {
            *state = State::Held;
        }
        found
    }

    pub fn release(&self) {
        if !matches!(self.state(), State::Exited) {
            self.set(State::Released);
        }
    }

    fn set(&self, state: State) {
        *lock(&self.state) = state;
        self.changed.notify_all();
    }

    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        limit: Duration,
    ) -> (MutexGuard<'a, State>, bool) {
        let (state, wait) =
            self.changed.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner);
        (state, wait.timed_out())
    }
}
