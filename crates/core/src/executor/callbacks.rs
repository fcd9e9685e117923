//! What the run is owed: deferred callbacks, and the calls that `must_call` waits for.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{ids::Token, inbox};
use crate::model::{FailureKind, Fault, Place, Site};

/// Whether a `must_call` callback has been called. The run and the callback each hold one.
#[derive(Clone, Debug)]
pub struct Calls {
    is_called: Arc<AtomicBool>,
    site: Site,
    /// The token with which a call on another thread wakes the run.
    token: Token,
}

impl Calls {
    /// Notes the call. A call from outside the run also wakes the run, which may be waiting for it.
    pub fn record(&self, is_in_run: bool) {
        self.is_called.store(true, Relaxed);
        if !is_in_run {
            inbox::post(self.token);
        }
    }

    fn is_called(&self) -> bool {
        self.is_called.load(Relaxed)
    }
}

/// A wrapped callback's number within one run.
#[derive(Clone, Copy, Debug)]
pub struct CallbackId(usize);

#[derive(Default)]
pub struct Callbacks {
    /// Deferred callbacks that are still to be delivered.
    deferred: u64,
    must_calls: Vec<Calls>,
    /// Where each wrapped callback was made, until it is invoked.
    never_invoked: Vec<Option<Site>>,
}

impl Callbacks {
    pub fn note_deferred(&mut self) {
        self.deferred += 1;
    }

    pub(super) fn note_delivered(&mut self) {
        self.deferred -= 1;
    }

    pub fn add(&mut self, site: Site) -> CallbackId {
        self.never_invoked.push(Some(site));
        CallbackId(self.never_invoked.len() - 1)
    }

    pub fn note_invoked(&mut self, id: CallbackId) {
        self.never_invoked[id.0] = None;
    }

    pub(super) fn add_must_call(&mut self, site: Site, token: Token) -> Calls {
        let calls = Calls { is_called: Arc::default(), site, token };
        self.must_calls.push(calls.clone());
        calls
    }

    /// Whether any callback is still to come. A `must_call` whose copies are all dropped cannot
    /// come.
    pub fn are_outstanding(&mut self) -> bool {
        while self.must_calls.pop_if(|last| last.is_called()).is_some() {}
        self.deferred > 0
            || self.must_calls.last().is_some_and(|open| Arc::strong_count(&open.is_called) > 1)
    }

    pub(super) fn uncalled(&self) -> Option<Place> {
        self.must_calls.iter().rfind(|calls| !calls.is_called()).map(|open| open.site.into())
    }

    pub(super) fn never_called(&self) -> Option<Fault> {
        let place = self.uncalled()?;
        let mut message = format!("the `must_call` callback made at {place} was never called");
        message.extend(self.describe_never_invoked().map(|list| format!(", and {list}")));
        Some(Fault::at(FailureKind::NeverCalled, [place], message))
    }

    /// Lists the wrapped callbacks that were never invoked, if there are any.
    pub(super) fn describe_never_invoked(&self) -> Option<String> {
        let mut counts = BTreeMap::<Place, u64>::new();
        for &site in self.never_invoked.iter().flatten() {
            *counts.entry(site.into()).or_default() += 1;
        }
        let lines: String =
            counts.iter().map(|(place, count)| format!("\n  {count} made at {place}")).collect();
        (!lines.is_empty()).then(|| format!("these wrapped callbacks were never invoked:{lines}"))
    }
}
