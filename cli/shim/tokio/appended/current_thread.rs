impl CurrentThread {
    pub(crate) fn take_driver(&self) -> Option<Driver> {
        let mut core = self.core.take()?;
        let driver = core.driver.take();
        self.core.set(core);
        driver
    }
}

impl Handle {
    /// Gives the task back if the runtime is an ordinary one.
    fn offer_to_host(self: &Arc<Self>, task: Notified) -> Option<Notified> {
        use crate::__interleavings::{runnable, take_spawn_site};

        let Some(hosted) = &self.hosted else { return Some(task) };
        let (id, handle) = (task.hosted_id(), Arc::clone(self));
        let poll =
            move || crate::task::coop::budget(|| handle.shared.owned.assert_owner(task).run());
        hosted.host.schedule(id, take_spawn_site(), runnable(poll));
        None
    }

    /// How many worker threads the runtime was asked for, if it is hosted and has any.
    pub(crate) fn hosted_workers(&self) -> Option<usize> {
        self.hosted.as_ref()?.workers()
    }
}
