//! How long a stalled run waits for a real thread to wake it.
//!
//! Most deadlocks are real, so after one wait in vain there are no more, until a thread does wake
//! a task. That holds from one call of a harness to the next, as when proptest shrinks.

use std::{cell::RefCell, time::Duration};

use crate::{
    executor::{Body, RunResult},
    model::{Map, Site},
};

const AT_FIRST: Duration = Duration::from_millis(250);
const WITH_THREADS: Duration = Duration::from_secs(2);

thread_local!(static LEARNED: RefCell<Map<Subject, Duration>> = RefCell::default());

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    site: Site,
    /// Its address and vtable, since a helper function may be called with many bodies.
    body: String,
}

pub(super) struct Patience {
    subject: Subject,
    pub limit: Duration,
}

impl Patience {
    pub fn recall(site: Site, body: &dyn Body) -> Self {
        let subject = Subject { site, body: format!("{:?}", std::ptr::from_ref(body)) };
        let limit = LEARNED.with_borrow(|learned| learned.get(&subject).copied());
        Self { subject, limit: limit.unwrap_or(AT_FIRST) }
    }

    #[inline]
    pub fn learn_from(&mut self, result: &RunResult) {
        if result.waited_in_vain {
            self.set(Duration::ZERO);
        } else if result.notices.foreign_wake {
            self.set(WITH_THREADS);
        }
    }

    #[cold]
    fn set(&mut self, limit: Duration) {
        self.limit = limit;
        LEARNED.with_borrow_mut(|learned| learned.insert(self.subject.clone(), limit));
    }
}
