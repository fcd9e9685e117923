impl Task {
    /// Gives the job back if the runtime is an ordinary one.
    #[track_caller]
    fn offer_to_host(self, rt: &Handle) -> Option<Self> {
        let Some(host) = rt.host() else { return Some(self) };
        let (is_mandatory, rt) = (self.mandatory == Mandatory::Mandatory, rt.clone());
        let run = Box::new(move |is_wanted| {
            let _context = rt.enter();
            if is_wanted { self.task.run() } else { self.task.shutdown() }
        });
        let site = std::panic::Location::caller();
        host.spawn_blocking(crate::__interleavings::Job { site, is_mandatory, run });
        None
    }
}
