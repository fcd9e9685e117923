//! Carries wake-ups to a run from other threads, and from runs that are nested in it.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::Waker,
    thread::{self, ThreadId},
    time::Duration,
};

use super::waker::Token;

/// Each inbox takes the tokens that agree in the bits above these.
const RANGE_BITS: u32 = usize::BITS / 2 + 8;

static INBOXES: Mutex<BTreeMap<usize, Arc<Shared>>> = Mutex::new(BTreeMap::new());

pub(super) struct RemoteWake {
    pub token: Token,
    pub is_foreign: bool,
}

#[derive(Default)]
struct Mail {
    letters: Vec<RemoteWake>,
    /// Wakes the tokio runtime, which may be parked.
    listener: Option<Waker>,
}

struct Shared {
    thread: ThreadId,
    has_mail: AtomicBool,
    mail: Mutex<Mail>,
    arrived: Condvar,
}

pub(super) struct Inbox {
    range: usize,
    shared: Arc<Shared>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does nothing if the token's executor has gone.
#[cold]
pub(super) fn post(token: Token) {
    let Some(shared) = lock(&INBOXES).get(&(token.0 >> RANGE_BITS)).cloned() else { return };
    let mut mail = lock(&shared.mail);
    mail.letters.push(RemoteWake { token, is_foreign: thread::current().id() != shared.thread });
    shared.has_mail.store(true, Relaxed);
    shared.arrived.notify_one();
    mail.listener.iter().for_each(Waker::wake_by_ref);
}

impl Inbox {
    pub fn new() -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let shared = Arc::new(Shared {
            thread: thread::current().id(),
            has_mail: AtomicBool::new(false),
            mail: Mutex::default(),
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

    pub fn first_token(&self) -> Token {
        Token(self.range << RANGE_BITS)
    }

    /// Whether a run that starts at `next` might not fit in this inbox's range.
    #[inline]
    pub fn is_running_out(&self, next: Token) -> bool {
        next.0.wrapping_sub(self.range << RANGE_BITS) >= 1 << (RANGE_BITS - 1)
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.shared.has_mail.load(Relaxed)
    }

    pub fn take(&self) -> Vec<RemoteWake> {
        let mut mail = lock(&self.shared.mail);
        self.shared.has_mail.store(false, Relaxed);
        std::mem::take(&mut mail.letters)
    }

    pub fn wait(&self, limit: Duration) {
        let Shared { mail, arrived, .. } = &*self.shared;
        drop(arrived.wait_timeout_while(lock(mail), limit, |mail| mail.letters.is_empty()));
    }

    #[cfg(feature = "tokio")]
    pub fn set_listener(&self, listener: Option<Waker>) {
        lock(&self.shared.mail).listener = listener;
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        lock(&INBOXES).remove(&self.range);
    }
}
