//! Carries wake-ups to a run from other threads, and from runs that are nested in it.

use std::{
    collections::{BTreeMap, btree_map::Entry},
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

/// Each inbox takes the tokens that agree in the bits above these.
const RANGE_BITS: u32 = usize::BITS / 2 + 8;

static INBOXES: Mutex<BTreeMap<usize, Arc<Shared>>> = Mutex::new(BTreeMap::new());

pub(super) struct RemoteWake {
    pub token: Token,
    pub is_foreign: bool,
}

#[derive(Default)]
struct Pending {
    wakes: Vec<RemoteWake>,
    /// Wakes the host, which may be parked.
    listener: Option<Waker>,
}

struct Shared {
    thread: ThreadId,
    has_wakes: AtomicBool,
    pending: Mutex<Pending>,
    arrived: Condvar,
}

pub(crate) struct Inbox {
    range: usize,
    shared: Arc<Shared>,
}

/// Does nothing if the token's executor has gone.
#[cold]
pub(super) fn post(token: Token) {
    let Some(shared) = lock(&INBOXES).get(&(token.0 >> RANGE_BITS)).cloned() else { return };
    let mut pending = lock(&shared.pending);
    pending.wakes.push(RemoteWake { token, is_foreign: thread::current().id() != shared.thread });
    shared.has_wakes.store(true, Relaxed);
    shared.arrived.notify_one();
    pending.listener.iter().for_each(Waker::wake_by_ref);
}

impl Inbox {
    pub fn new() -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let shared = Arc::new(Shared {
            thread: thread::current().id(),
            has_wakes: AtomicBool::new(false),
            pending: Mutex::default(),
            arrived: Condvar::new(),
        });
        let mut inboxes = lock(&INBOXES);
        loop {
            // Range 0 is left out, so that no waker's token is 0.
            let range = MADE.fetch_add(1, Relaxed) % (usize::MAX >> RANGE_BITS) + 1;
            if let Entry::Vacant(free) = inboxes.entry(range) {
                free.insert(Arc::clone(&shared));
                return Self { range, shared };
            }
        }
    }

    pub(super) fn first_token(&self) -> Token {
        Token(self.range << RANGE_BITS)
    }

    /// Whether a run that starts at `next` might not fit in this inbox's range.
    pub(super) fn is_running_out(&self, next: Token) -> bool {
        next.0.wrapping_sub(self.range << RANGE_BITS) >= 1 << (RANGE_BITS - 1)
    }

    pub fn has_wakes(&self) -> bool {
        self.shared.has_wakes.load(Relaxed)
    }

    pub(super) fn take(&self) -> Vec<RemoteWake> {
        if !self.has_wakes() {
            return Vec::new();
        }
        let mut pending = lock(&self.shared.pending);
        self.shared.has_wakes.store(false, Relaxed);
        std::mem::take(&mut pending.wakes)
    }

    /// Whether a wake-up has come.
    pub fn wait(&self, limit: Duration) -> bool {
        let Shared { pending, arrived, .. } = &*self.shared;
        drop(arrived.wait_timeout_while(lock(pending), limit, |pending| pending.wakes.is_empty()));
        self.has_wakes()
    }

    pub fn set_listener(&self, listener: Option<Waker>) {
        lock(&self.shared.pending).listener = listener;
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        lock(&INBOXES).remove(&self.range);
    }
}
