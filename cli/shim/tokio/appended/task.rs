impl<S: 'static> Notified<S> {
    pub(crate) fn hosted_id(&self) -> u64 {
        // SAFETY: the task is alive for as long as this reference to it.
        unsafe { Header::get_id(self.0.raw.header_ptr()) }.as_u64()
    }
}
