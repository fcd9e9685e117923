impl Builder {
    /// `None` unless the engine hosts the runtime. One that `is_local` belongs to this thread.
    fn build_hosted(
        &mut self,
        is_local: bool,
    ) -> Option<io::Result<(CurrentThread, Handle, BlockingPool)>> {
        use crate::__interleavings::{Hosted, Shape, Threads, attach, engine};

        /// Tokio's default.
        const BLOCKING_THREADS: usize = 512;

        // This setting works only from inside tokio's own loop.
        #[cfg(tokio_unstable)]
        if !matches!(self.unhandled_panic, UnhandledPanic::Ignore) {
            return None;
        }
        let shape = match self.kind {
            Kind::CurrentThread if is_local => Shape::Local,
            Kind::CurrentThread => Shape::CurrentThread,
            #[cfg(feature = "rt-multi-thread")]
            _ if !is_local => {
                Shape::MultiThread(self.worker_threads.unwrap_or_else(crate::loom::sys::num_cpus))
            }
            #[allow(unreachable_patterns)]
            _ => return None,
        };
        let hosted = std::sync::Arc::new(Hosted {
            host: engine()?.host(shape)?,
            shape,
            gives_jobs_away: self.max_blocking_threads >= BLOCKING_THREADS,
            driver: Default::default(),
            shutdown_timeout: Default::default(),
        });
        let owner = is_local.then(|| std::thread::current().id());
        let parts = hosted.during_build(|| self.build_current_thread_runtime_components(owner));
        if let Ok((scheduler, handle, _)) = &parts {
            *hosted.driver.lock().unwrap() = scheduler.take_driver();
            let threads = Threads {
                name: self.thread_name.clone(),
                stack_size: self.thread_stack_size,
                after_start: self.after_start.clone(),
                before_stop: self.before_stop.clone(),
            };
            attach(hosted, handle.clone(), threads);
        }
        Some(parts)
    }
}
