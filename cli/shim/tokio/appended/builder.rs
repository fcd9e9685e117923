impl Builder {
    pub(crate) fn build_hosted(&mut self, is_local: bool) -> io::Result<(CurrentThread, Handle)> {
        let owner = is_local.then(|| std::thread::current().id());
        let (scheduler, handle, unused_pool) =
            self.build_current_thread_runtime_components(owner)?;
        // To drop a pool is to wait for it, which tokio refuses inside another runtime.
        let mut unused_pool = unused_pool;
        unused_pool.shutdown(Some(Duration::ZERO));
        Ok((scheduler, handle))
    }
}
