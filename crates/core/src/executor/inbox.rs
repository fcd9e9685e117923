//! Carries wake-ups to a run from other threads, and from runs that are nested in it.

use std::{
    ops::Range,
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::Waker,
    thread::{self, ThreadId},
    time::Duration,
};

use super::ids::Token;
use crate::sync::lock;

/// How many tokens an inbox has. That allows 511 inboxes on a 32-bit target, which is more than
/// there is room for the stacks of.
const TOKENS: usize = 1 << (usize::BITS / 2 + 7);

/// An inbox outlives its executor, so that the next one goes on from the tokens that it has used.
static INBOXES: Mutex<Vec<Arc<Inbox>>> = Mutex::new(Vec::new());

pub(super) struct RemoteWake {
    pub token: Token,
    pub is_foreign: bool,
}

#[derive(Default)]
struct Pending {
    wakes: Vec<RemoteWake>,
    /// Wakes the host, which may be parked.
    listener: Option<Waker>,
    owner: Option<ThreadId>,
}

/// The wake-ups that wait for one run. It is aligned so that two workers do not write to one cache
/// line.
#[derive(Default)]
#[repr(align(128))]
pub struct Inbox {
    /// The tokens of the present run.
    live: Range<AtomicUsize>,
    has_wakes: AtomicBool,
    pending: Mutex<Pending>,
    arrived: Condvar,
}

/// Sends a wake-up to the run that has `token`, unless that run has ended.
#[cold]
pub(super) fn post(token: Token) {
    let is_live = |live: &Range<AtomicUsize>| {
        (live.start.load(Relaxed)..live.end.load(Relaxed)).contains(&token.0)
    };
    for inbox in lock(&INBOXES).iter().filter(|inbox| is_live(&inbox.live)) {
        let mut pending = lock(&inbox.pending);
        let is_foreign = Some(thread::current().id()) != pending.owner;
        pending.wakes.push(RemoteWake { token, is_foreign });
        inbox.has_wakes.store(true, Relaxed);
        inbox.arrived.notify_one();
        pending.listener.iter().for_each(Waker::wake_by_ref);
    }
}

impl Inbox {
    /// Claims an inbox that no executor is using, for this thread.
    pub(super) fn claim() -> Arc<Self> {
        let mut inboxes = lock(&INBOXES);
        let free = inboxes.iter().find(|inbox| Arc::strong_count(inbox) == 1).cloned();
        let inbox = free.unwrap_or_else(|| {
            // No token is 0, which is what `Waker::noop` holds.
            let first = (inboxes.len() + 1).checked_mul(TOKENS);
            let first = first.expect("at most 511 runs can be under way on a 32-bit target");
            inboxes.push(Arc::new(Self { live: first.into()..first.into(), ..Self::default() }));
            Arc::clone(&inboxes[inboxes.len() - 1])
        });
        lock(&inbox.pending).owner = Some(thread::current().id());
        inbox
    }

    /// Ends the run's tokens, and gives the next run's first. At least half of the tokens are left
    /// for that run.
    pub(super) fn retire(&self) -> Token {
        let next = self.live.end.load(Relaxed);
        let lowest = self.live.start.load(Relaxed) / TOKENS * TOKENS;
        let first = if next.wrapping_sub(lowest) < TOKENS / 2 { next } else { lowest };
        self.live.end.store(first, Relaxed);
        self.live.start.store(first, Relaxed);
        Token(first)
    }

    /// Takes wake-ups for the tokens up to this one.
    pub(super) fn open_to(&self, last: Token) {
        self.live.end.store(last.0.wrapping_add(1), Relaxed);
    }

    pub fn has_wakes(&self) -> bool {
        self.has_wakes.load(Relaxed)
    }

    pub(super) fn take(&self) -> Vec<RemoteWake> {
        if !self.has_wakes() {
            return Vec::new();
        }
        let mut pending = lock(&self.pending);
        self.has_wakes.store(false, Relaxed);
        std::mem::take(&mut pending.wakes)
    }

    /// Waits for at most `limit`, and tells whether a wake-up has come.
    pub fn wait(&self, limit: Duration) -> bool {
        let pending = lock(&self.pending);
        drop(self.arrived.wait_timeout_while(pending, limit, |pending| pending.wakes.is_empty()));
        self.has_wakes()
    }

    pub fn set_listener(&self, listener: Option<Waker>) {
        lock(&self.pending).listener = listener;
    }
}
