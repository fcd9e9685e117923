//! What one call of a harness leaves for the next in the same test.

use std::{backtrace::Backtrace, cell::RefCell, mem, ptr, sync::Arc};

use interleavings_core::{
    campaign::WakeTimeout,
    executor::Body,
    model::{Map, Site},
};

use crate::isolate::EarlierResult;

#[derive(Default)]
pub(super) struct TestMemory {
    /// How many harnesses that obey the environment the test has called.
    harnesses: u64,
    last_to_fail: Option<Site>,
    last_warning: String,
    stack: Option<Arc<Backtrace>>,
    /// Each harness's wait is kept so that proptest, as it shrinks a deadlock, does not wait in
    /// each call.
    wake_timeouts: Map<(Site, String), WakeTimeout>,
    pub process_results: Vec<EarlierResult>,
}

impl TestMemory {
    /// Shows this test's memory to `action`. Libtest gives each test a thread, which holds it.
    pub fn with<T>(action: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static MEMORY: RefCell<TestMemory> = RefCell::default());
        MEMORY.with_borrow_mut(action)
    }

    /// A harness that is called again straight after it failed keeps its number, and so its schedules.
    pub fn number_harness(&mut self, site: Site) -> u64 {
        self.harnesses += u64::from(self.last_to_fail.take() != Some(site));
        self.harnesses
    }

    /// This thread's stack at its first harness, which shows who started the thread.
    pub fn stack(&mut self) -> Arc<Backtrace> {
        Arc::clone(self.stack.get_or_insert_with(|| Arc::new(Backtrace::force_capture())))
    }

    pub fn note_failure(&mut self, site: Site) {
        self.last_to_fail = Some(site);
    }

    /// A harness in a loop, as under proptest, would give the same warning for each case.
    pub fn is_new_warning(&mut self, warning: &str) -> bool {
        mem::replace(&mut self.last_warning, warning.to_owned()) != warning
    }

    pub fn wake_timeout(&mut self, site: Site, body: &dyn Body) -> &mut WakeTimeout {
        // A helper function may be called with many bodies, so the key has the address and vtable.
        self.wake_timeouts.entry((site, format!("{:?}", ptr::from_ref(body)))).or_default()
    }
}
