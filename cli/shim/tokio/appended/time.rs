impl Handle {
    pub(crate) fn until_next(&self, clock: &Clock) -> Option<Duration> {
        let tick = self.inner.lock().wheel.next_expiration_time()?;
        let now = clock.now().saturating_duration_since(self.time_source.origin());
        Some(Duration::from_millis(tick).saturating_sub(now))
    }
}
