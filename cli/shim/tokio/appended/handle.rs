impl Handle {
    pub(crate) fn host(&self) -> Option<&dyn crate::__interleavings::Scheduler> {
        match &self.inner {
            scheduler::Handle::CurrentThread(handle) => handle.host.get().map(|host| &**host),
            #[allow(unreachable_patterns)]
            _ => None,
        }
    }
}
