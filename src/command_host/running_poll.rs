//! The poll that is under way, as the threads that wait for it see it. They look now and then,
//! because it may be waiting for one of them in a way that we cannot intercept.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use crate::{os_thread::OsThread, sync::lock};

/// A poll that has been running for this long, and is not asleep, may be spinning on a thread.
const LONGEST_POLL: Duration = Duration::from_secs(2);
/// A poll that is found waiting on a futex this many times in a row is blocked.
const LOOKS_BLOCKED: u32 = 3;

#[derive(Clone, Copy)]
struct Sighting {
    thread: OsThread,
    step: u64,
}

#[derive(Default)]
pub(super) struct RunningPoll(Mutex<Option<Sighting>>);

thread_local!(static THIS_THREAD: OsThread = OsThread::current());

impl RunningPoll {
    /// This thread begins or resumes a poll.
    pub fn begin(&self, step: u64) {
        *lock(&self.0) = Some(Sighting { thread: THIS_THREAD.with(|&thread| thread), step });
    }

    pub fn end(&self) {
        *lock(&self.0) = None;
    }

    fn look(&self) -> Option<Sighting> {
        *lock(&self.0)
    }

    /// Gives a function that tells whether one poll waits for a lock of the C library's.
    pub fn watch_for_a_hidden_wait(&self) -> impl FnMut() -> bool {
        let (mut last_step, mut looks) = (None, 0);
        move || {
            let waiting = self.look().filter(|poll| poll.thread.waits_on_a_futex() == Some(true));
            let step = waiting.map(|poll| poll.step);
            looks = if step.is_some() && step == last_step { looks + 1 } else { 1 };
            last_step = step;
            looks >= LOOKS_BLOCKED
        }
    }

    /// Gives a function that tells whether one poll is asleep in any system call, or spins.
    pub fn watch_for_no_progress(&self) -> impl FnMut() -> bool {
        let mut last_seen: Option<(u64, Instant)> = None;
        move || {
            let Some(Sighting { thread, step }) = self.look() else { return false };
            match last_seen {
                Some((seen, since)) if seen == step => {
                    thread.is_asleep() || since.elapsed() > LONGEST_POLL
                }
                _ => {
                    last_seen = Some((step, Instant::now()));
                    false
                }
            }
        }
    }
}
