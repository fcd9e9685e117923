impl TimeSource {
    pub(super) fn origin(&self) -> Instant {
        self.start_time
    }
}
