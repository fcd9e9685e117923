impl CurrentThread {
    pub(crate) fn poll_driver(&self, handle: &scheduler::Handle) {
        let Some(mut core) = self.core.take() else { return };
        if let Some(driver) = &mut core.driver {
            driver.park_timeout(handle.driver(), Duration::ZERO);
        }
        self.core.set(core);
    }
}

impl Handle {
    /// Gives the task back if the runtime is an ordinary one.
    fn offer_to_host(self: &Arc<Self>, task: Notified) -> Option<Notified> {
        let Some(host) = self.host.get() else { return Some(task) };
        let (id, handle) = (task.hosted_id(), Arc::clone(self));
        let run = move || handle.shared.owned.assert_owner(task).run();
        host.schedule(crate::__interleavings::Runnable::new(id, run));
        None
    }
}
