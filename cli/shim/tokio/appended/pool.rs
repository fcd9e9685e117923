impl Task {
    /// Gives the job back if tokio's own pool is to run it.
    #[track_caller]
    fn offer_to_host(self, rt: &Handle) -> Option<Self> {
        use crate::__interleavings::{Hosted, runnable, tell};

        tell(|engine| engine.overlaps());
        let hosted = Hosted::of(&rt.inner)
            .filter(|hosted| hosted.gives_jobs_away && hosted.host.takes_jobs());
        let Some(hosted) = hosted else { return Some(self) };
        hosted.host.spawn_job(std::panic::Location::caller(), runnable(move || self.run()));
        None
    }
}
