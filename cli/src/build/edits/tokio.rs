//! The edits to tokio. Each keeps the lines of its file where they were.

use super::edit::{Change, Edit, Replacement};

/// The releases that the edits are tested on.
pub const OLDEST: &str = "1.47.0";
pub const NEWEST: &str = "1.55.1";

/// A new file of the module that the edits call.
macro_rules! create {
    ($name:literal) => {
        Edit {
            file: concat!("__interleavings/", $name),
            change: Change::Create(include_str!(concat!("../../../shim/tokio/", $name))),
        }
    };
}

/// Code that needs what is private to one of tokio's files.
macro_rules! append {
    ($file:literal, $name:literal) => {
        Edit {
            file: $file,
            change: Change::Append(include_str!(concat!("../../../shim/tokio/appended/", $name))),
        }
    };
}

/// Each `count × old => new` is one form that the code has had.
macro_rules! replace {
    ($file:literal, $($count:literal * $old:literal => $new:expr),+ $(,)?) => {
        Edit {
            file: $file,
            change: Change::Replace(&[$(Replacement { old: $old, new: $new, count: $count }),+]),
        }
    };
}

/// Puts code in front of text that occurs once.
macro_rules! before {
    ($file:literal, $old:literal, $new:literal) => {
        replace!($file, 1 * $old => concat!($new, " ", $old))
    };
}

/// Puts code behind text that occurs once.
macro_rules! after {
    ($file:literal, $old:literal, $new:literal) => {
        replace!($file, 1 * $old => concat!($old, " ", $new))
    };
}

macro_rules! replace_all {
    ($file:literal, $old:literal => $new:literal) => {
        Edit { file: $file, change: Change::ReplaceAll { old: $old, new: $new } }
    };
}

#[rustfmt::skip]
pub const EDITS: &[Edit] = &[
    create!("mod.rs"),
    create!("applied.rs"),
    create!("calls.rs"),
    create!("hosted.rs"),
    create!("task.rs"),
    create!("threads.rs"),
    Edit { file: "lib.rs", change: Change::Append("#[doc(hidden)]\npub mod __interleavings;") },

    // Every task is polled through the engine. The second form is under tokio's `tracing` feature.
    replace!("util/trace.rs",
        1 * "pub(crate) fn task<F>(task: F, _kind: &'static str, _meta: SpawnMeta<'_>, _id: u64) -> F {"
        => "#[track_caller] pub(crate) fn task<F>(task: F, kind: &'static str, _meta: SpawnMeta<'_>, id: u64) \
            -> crate::__interleavings::Gated<F> { crate::__interleavings::applied!(Spawn); \
            let task = crate::__interleavings::Gated::new(task, kind, id);"),
    replace!("util/trace.rs",
        1 * "pub(crate) fn task<F>(task: F, kind: &'static str, meta: SpawnMeta<'_>, id: u64) -> Instrumented<F> {"
        => "#[track_caller] pub(crate) fn task<F>(task: F, kind: &'static str, meta: SpawnMeta<'_>, id: u64) \
            -> Instrumented<crate::__interleavings::Gated<F>> { crate::__interleavings::applied!(Spawn); \
            let task = crate::__interleavings::Gated::new(task, kind, id);"),

    // A handle calls that function only under the `tracing` feature.
    replace!("runtime/handle.rs",
        2 * "#[cfg(all(tokio_unstable, feature = \"tracing\"))]\n        let future = crate::util::trace::task("
        => "\n        let future = crate::util::trace::task("),

    // A runtime that is built in a run is hosted, and hands its tasks and its jobs to the engine.
    append!("runtime/builder.rs", "builder.rs"),
    append!("runtime/task/mod.rs", "task.rs"),
    append!("runtime/scheduler/current_thread/mod.rs", "current_thread.rs"),
    append!("runtime/blocking/pool.rs", "pool.rs"),
    after!("runtime/builder.rs", "pub fn build(&mut self) -> io::Result<Runtime> {",
        "crate::__interleavings::applied!(Build); if let Some(parts) = self.build_hosted(false) { \
         return parts.map(|(scheduler, handle, pool)| \
         Runtime::from_parts(crate::runtime::runtime::Scheduler::CurrentThread(scheduler), handle, pool)); }"),
    after!("runtime/builder.rs", "fn build_current_thread_local_runtime(&mut self) -> io::Result<LocalRuntime> {",
        "if let Some(parts) = self.build_hosted(true) { return parts.map(|(scheduler, handle, pool)| \
         LocalRuntime::from_parts(LocalRuntimeScheduler::CurrentThread(scheduler), handle, pool)); }"),
    after!("runtime/scheduler/current_thread/mod.rs", "pub(crate) struct Handle {",
        "pub(crate) hosted: Option<std::sync::Arc<crate::__interleavings::Hosted>>,"),
    after!("runtime/scheduler/current_thread/mod.rs", "let handle = Arc::new(Handle {",
        "hosted: crate::__interleavings::Hosted::being_built(),"),
    after!("runtime/scheduler/current_thread/mod.rs", "fn schedule(&self, task: task::Notified<Self>) {",
        "crate::__interleavings::applied!(Schedule); let Some(task) = self.offer_to_host(task) else { return };"),
    before!("runtime/scheduler/current_thread/mod.rs", "crate::runtime::context::enter_runtime(handle, false, |blocking| {",
        "crate::__interleavings::applied!(BlockOn); if let Some(hosted) = crate::__interleavings::Hosted::of(handle) { \
         return hosted.block_on(handle, true, future); }"),
    before!("runtime/handle.rs", "context::enter_runtime(&self.inner, true, |blocking| {",
        "crate::__interleavings::applied!(HandleBlockOn); if let Some(hosted) = crate::__interleavings::Hosted::of(&self.inner) { \
         return hosted.block_on(&self.inner, false, std::pin::pin!(future)); }"),
    replace!("runtime/blocking/pool.rs",
        1 * "fn spawn_task(&self, task: Task, rt: &Handle) -> Result<(), SpawnError> {"
        => "#[track_caller] fn spawn_task(&self, task: Task, rt: &Handle) -> Result<(), SpawnError> { \
            crate::__interleavings::applied!(BlockingJob); let Some(task) = task.offer_to_host(rt) else { return Ok(()) };"),
    before!("runtime/blocking/task.rs", "Poll::Ready(func())",
        "crate::__interleavings::applied!(JobFunction); let _in_job = crate::__interleavings::Within::job();"),
    before!("task/blocking.rs", "crate::runtime::scheduler::block_in_place(f)",
        "crate::__interleavings::applied!(BlockInPlace); let _in_place = crate::__interleavings::Within::block_in_place();"),
    after!("runtime/scheduler/current_thread/mod.rs", "pub(crate) fn shutdown(&mut self, handle: &scheduler::Handle) {",
        "crate::__interleavings::applied!(Shutdown); let _shutdown = crate::__interleavings::Shutdown::begin(handle);"),
    after!("runtime/runtime.rs", "pub fn shutdown_timeout(mut self, duration: Duration) {",
        "crate::__interleavings::Hosted::note_shutdown_timeout(&self.handle.inner, duration);"),
    after!("runtime/local_runtime/runtime.rs", "pub fn shutdown_timeout(mut self, duration: Duration) {",
        "crate::__interleavings::Hosted::note_shutdown_timeout(&self.handle.inner, duration);"),

    // A hosted runtime keeps its own driver, whose module is private before tokio 1.48.
    replace!("runtime/mod.rs", 1 * "\nmod driver;" => "\npub(crate) mod driver;", 0 * "\nmod driver;" => ""),

    // A hosted runtime says that it has the workers that it was asked for.
    after!("runtime/handle.rs", "pub fn runtime_flavor(&self) -> RuntimeFlavor {",
        "if crate::__interleavings::Hosted::of(&self.inner).is_some_and(|hosted| hosted.workers().is_some()) { \
         return RuntimeFlavor::MultiThread; }"),
    replace!("runtime/scheduler/mod.rs",
        1 * "Handle::CurrentThread(_) => 1," => "Handle::CurrentThread(handle) => handle.hosted_workers().unwrap_or(1),"),
    replace!("runtime/context.rs",
        1 * "ctx.and_then(|c| c.worker_index()))" => "ctx.and_then(|c| c.worker_index())).or_else(crate::__interleavings::worker_index)",
        0 * "worker_index" => ""),
    replace_all!("runtime/scheduler/current_thread/mod.rs",
        "assert_eq!(0, worker);" => "assert!(worker < self.hosted_workers().unwrap_or(1));"),

    // The engine moves the clock, and needs to know what else does.
    append!("runtime/time/mod.rs", "time.rs"),
    append!("runtime/time/source.rs", "time_source.rs"),
    after!("time/clock.rs", "inner.base += duration;",
        "crate::__interleavings::applied!(Advance); crate::__interleavings::tell(|engine| engine.clock_advanced(duration));"),
    replace_all!("time/clock.rs", "std::time::Instant::now()" => "crate::__interleavings::now()"),
    replace_all!("time/clock.rs", "v.elapsed()" => "crate::__interleavings::now() - *v"),
    replace_all!("time/clock.rs", "unfrozen.elapsed()" => "crate::__interleavings::now() - unfrozen"),
    replace_all!("time/instant.rs", "std::time::Instant::now()" => "crate::__interleavings::now()"),
    append!("time/clock.rs", "clock.rs"),

    // An operation may be made to yield just where tokio's own budget could, and a yield may last longer.
    append!("task/coop/mod.rs", "coop.rs"),
    after!("task/coop/mod.rs", "fn poll_proceed(cx: &mut Context<'_>) -> Poll<RestoreOnPending> {",
        "crate::__interleavings::applied!(Operation); std::task::ready!(crate::__interleavings::operation(cx));"),
    after!("task/yield_now.rs", "pub async fn yield_now() {",
        "crate::__interleavings::applied!(YieldNow); if crate::__interleavings::yield_now().await { return; }"),

    // Every lock and bounded channel has a semaphore, whose line stands still behind a future that is not polled.
    after!("sync/batch_semaphore.rs", "queued) = self.project();",
        "let _in_line = crate::__interleavings::InLine::poll::<Waiter>(&*node);"),
    after!("sync/batch_semaphore.rs", "let mut waiter = waiters.queue.pop_back().unwrap();",
        "crate::__interleavings::tell_of_future(waiter.as_ptr(), crate::__interleavings::FutureEvent::Woken);"),
    before!("sync/batch_semaphore.rs", "// If the future is completed, there is no node",
        "crate::__interleavings::tell_of_future(&self.node, crate::__interleavings::FutureEvent::Dropped);"),

    // Tokio's randomness becomes a choice.
    replace!("macros/support.rs",
        1 * "pub fn thread_rng_n(n: u32) -> u32 {"
        => "#[track_caller] pub fn thread_rng_n(n: u32) -> u32 { crate::__interleavings::applied!(FirstBranch); \
            if let Some(first) = crate::__interleavings::first_branch(n) { return first; }"),
    replace!("sync/watch.rs",
        1 * "crate::runtime::context::thread_rng_n(8)"
        => "crate::__interleavings::wake_group(8).unwrap_or_else(|| crate::runtime::context::thread_rng_n(8))"),

    // The engine follows the branches of `select!` and `join!`.
    before!("macros/select.rs", "let start = $start;",
        "let _branches = $crate::__interleavings::Within::branches(); \
         let texts: &'static [&'static str] = &[$(::core::stringify!($fut)),+];"),
    after!("macros/select.rs", "is_pending = true;",
        "if $crate::__interleavings::Branch::new(texts, branch).waits() { return $crate::macros::support::Poll::Pending; }"),
    replace!("macros/select.rs",
        1 * "// The select is complete, return the value"
        => "$crate::__interleavings::Branch::new(texts, branch).wins();"),
    replace!("future/maybe_done.rs",
        1 * "ready!(future.poll(cx))" => "ready!({ let _branch = crate::__interleavings::Within::branches(); future.poll(cx) })"),

    // A timeout knows its line.
    after!("time/timeout.rs", "pub struct Timeout<T> {", "site: crate::__interleavings::Site,"),
    before!("time/timeout.rs", "pub fn timeout_at<", "#[track_caller]"),
    replace!("time/timeout.rs",
        2 * "value: future.into_future()," => "value: future.into_future(), site: crate::__interleavings::new_timeout(),",
        1 * "value: future.into_future()," => "value: future.into_future(), site: crate::__interleavings::new_timeout(),",
        0 * "value: future.into_future()," => ""),
    replace!("time/timeout.rs",
        1 * "pub(crate) fn new_with_delay(value: T, delay: Sleep) -> Timeout<T> {\n        Timeout { value, delay }"
        => "#[track_caller] pub(crate) fn new_with_delay(value: T, delay: Sleep) -> Timeout<T> {\n\
            Timeout { value, delay, site: crate::__interleavings::new_timeout() }",
        0 * "new_with_delay" => ""),
    replace!("time/timeout.rs",
        1 * "cx).map(Err)" => "cx).map(|error| Err(crate::__interleavings::timeout_fired(*me.site, error)))",
        1 * "Poll::Ready(Err(Elapsed::new()))" => "Poll::Ready(Err(crate::__interleavings::timeout_fired(*me.site, Elapsed::new())))"),
];
