//! What the run is owed: deferred callbacks, and the calls that `must_call` waits for.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{Run, RunId, TaskId, TaskKind, in_run, inbox, waker::Token};
use crate::model::{Action, ChoiceKind, FailureKind, Fault, Place, Site};

/// Whether a `must_call` callback has been called. The run and the callback each hold one.
#[derive(Clone, Debug)]
pub(crate) struct Calls {
    is_called: Arc<AtomicBool>,
    /// Reaches the run from another thread.
    token: Token,
}

impl Calls {
    pub fn record(&self) {
        self.is_called.store(true, Relaxed);
        if !in_run() {
            inbox::post(self.token);
        }
    }
}

struct MustCall {
    site: Site,
    calls: Calls,
}

/// A wrapped callback, in the run that made it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CallbackId {
    run: RunId,
    index: usize,
}

#[derive(Default)]
pub(super) struct Callbacks {
    /// Deferred callbacks that are still to be delivered.
    pub deferred: u64,
    must_calls: Vec<MustCall>,
    /// Where each wrapped callback was made, until it is invoked.
    never_invoked: Vec<Option<Site>>,
}

impl Callbacks {
    #[inline]
    pub fn clear(&mut self) {
        self.deferred = 0;
        self.must_calls.clear();
        self.never_invoked.clear();
    }

    /// Once all the copies of a `must_call` are dropped, waiting for it is no use.
    #[inline]
    pub fn are_outstanding(&mut self) -> bool {
        self.deferred > 0
            || self.last_uncalled().is_some_and(|open| Arc::strong_count(&open.calls.is_called) > 1)
    }

    #[inline]
    fn last_uncalled(&mut self) -> Option<&MustCall> {
        while self.must_calls.pop_if(|last| last.calls.is_called.load(Relaxed)).is_some() {}
        self.must_calls.last()
    }

    pub fn uncalled_site(&mut self) -> Option<Site> {
        self.last_uncalled().map(|open| open.site)
    }

    /// Lists the wrapped callbacks that were never invoked, if there are any.
    pub fn describe_never_invoked(&self) -> Option<String> {
        let mut counts = BTreeMap::<Place, u64>::new();
        for &site in self.never_invoked.iter().flatten() {
            *counts.entry(site.into()).or_default() += 1;
        }
        let lines: String =
            counts.iter().map(|(place, count)| format!("\n  {count} made at {place}")).collect();
        (!lines.is_empty()).then(|| format!("these wrapped callbacks were never invoked:{lines}"))
    }
}

impl Run {
    pub fn add_must_call(&mut self, site: Site) -> Calls {
        let waker = self.wakers.for_task(TaskId::BODY);
        let calls = Calls { is_called: Arc::default(), token: self.wakers.token(waker) };
        self.callbacks.must_calls.push(MustCall { site, calls: calls.clone() });
        calls
    }

    pub fn add_callback(&mut self, site: Site) -> CallbackId {
        self.callbacks.never_invoked.push(Some(site));
        CallbackId { run: self.id, index: self.callbacks.never_invoked.len() - 1 }
    }

    pub fn mark_invoked(&mut self, id: Option<CallbackId>) {
        if let Some(id) = id.filter(|id| id.run == self.id) {
            self.callbacks.never_invoked[id.index] = None;
        }
    }

    /// Chooses whether a callback is called now. If so, that is a step in a lane of its own, as it
    /// would have been later.
    pub fn calls_back_at_once(&mut self, site: Site) -> bool {
        let at_once = self.choose(ChoiceKind::CallbackAtOnce, 2, site) == 1;
        if at_once {
            let (caller, key) = (self.caller(), self.child_key());
            let lane = self.add_lane(caller, key, site);
            self.lane(lane).action = Action::Callback;
            self.note_inline_step(lane);
        }
        at_once
    }

    pub fn defer(&mut self, callback: impl FnOnce() + 'static, site: Site) {
        self.add_task(TaskKind::Callback, Some(Box::pin(async move { callback() })), site);
    }

    #[inline]
    pub(super) fn check_must_calls(&mut self) {
        if let Some(site) = self.callbacks.uncalled_site() {
            self.fail_never_called(site, None);
        }
    }

    #[cold]
    pub(super) fn fail_never_called(&mut self, site: Site, note: Option<String>) {
        let place = Place::from(site);
        let mut message = format!("the `must_call` callback made at {place} was never called");
        message.extend(self.callbacks.describe_never_invoked().map(|list| format!(", and {list}")));
        let mut fault = Fault::at(FailureKind::NeverCalled, [place], message);
        fault.notes.extend(note);
        self.fail(fault);
    }
}
