/// As `enter_runtime`, but without its lock on the runtime's seeds, which a stopped poll may hold.
#[cfg(feature = "test-util")]
pub(crate) fn enter_hosted<T>(
    handle: &crate::runtime::scheduler::Handle,
    allow_block_in_place: bool,
    work: impl FnOnce() -> T,
) -> T {
    struct Leave(EnterRuntime);

    impl Drop for Leave {
        fn drop(&mut self) {
            CONTEXT.with(|context| context.runtime.set(self.0));
        }
    }

    let entered = EnterRuntime::Entered { allow_block_in_place };
    let _leave = Leave(CONTEXT.with(|context| context.runtime.replace(entered)));
    let _current = try_set_current(handle);
    work()
}
