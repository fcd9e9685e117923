//! A current-thread runtime that runs nothing by itself.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Scheduler;
use crate::runtime::scheduler::CurrentThread;
use crate::runtime::{Builder, Handle, context};

pub struct HostedRuntime {
    scheduler: CurrentThread,
    handle: Handle,
}

impl HostedRuntime {
    /// One that `is_local` takes `spawn_local` from this thread.
    pub fn new(
        builder: &mut Builder,
        is_local: bool,
        host: Arc<dyn Scheduler>,
    ) -> io::Result<Self> {
        let (scheduler, handle) = builder.build_hosted(is_local)?;
        handle.inner.as_current_thread().host.get_or_init(|| host);
        Ok(Self { scheduler, handle })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Does `work` as one of the runtime's own threads.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let host = self.handle.inner.as_current_thread().host.get();
        let may_block = host.is_some_and(|host| host.is_multi_thread());
        context::enter_hosted(&self.handle.inner, may_block, work)
    }

    /// Makes a poll with a full cooperative budget.
    pub fn with_budget<T>(poll: impl FnOnce() -> T) -> T {
        crate::task::coop::budget(poll)
    }

    /// Wakes what waits for sockets that are ready, and for timers that are due.
    pub fn poll_io_and_timers(&self) {
        self.scheduler.poll_driver(&self.handle.inner);
    }

    pub fn fire_timers(&self) {
        let driver = self.handle.inner.driver();
        driver.time().fire_due(driver.clock());
    }

    /// How long it is until the timers next need a look, if there are any.
    pub fn next_timer(&self) -> Option<Duration> {
        let driver = self.handle.inner.driver();
        driver.time().until_next(driver.clock())
    }

    /// Moves the clock if it is paused, and tells whether it is.
    pub fn advance_if_paused(&self, by: Duration) -> bool {
        self.handle.inner.driver().clock().advance(by).is_ok()
    }

    /// Drops the tasks that are left.
    pub fn shut_down(&self) {
        let _guard = context::try_set_current(&self.handle.inner);
        self.scheduler.shutdown(&self.handle.inner);
    }
}
