#[cfg(feature = "test-util")]
impl Clock {
    /// Moves a paused clock, unless tokio would hold it still for a blocking job.
    pub(crate) fn skip_if_idle(&self, by: Duration) {
        let mut inner = self.inner.lock();
        if inner.unfrozen.is_none() && inner.auto_advance_inhibit_count == 0 {
            inner.base += by;
        }
    }

    pub(crate) fn describe_to(&self, timers: &mut crate::__interleavings::Timers) {
        let inner = self.inner.lock();
        timers.are_paused = inner.unfrozen.is_none();
        if timers.are_paused && inner.auto_advance_inhibit_count > 0 {
            timers.next = None;
        }
    }
}
