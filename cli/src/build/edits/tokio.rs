//! The edits to tokio. Each keeps the lines of its file where they were.

use super::edit::{Change, Edit, Replacement};

/// The releases that the edits are tested on.
pub const OLDEST: &str = "1.47.0";
pub const NEWEST: &str = "1.55.0";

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

#[rustfmt::skip]
pub const EDITS: &[Edit] = &[
    create!("mod.rs"),
    create!("hooks.rs"),
    create!("runtime.rs"),
    create!("task.rs"),
    Edit { file: "lib.rs", change: Change::Append("#[doc(hidden)]\npub mod __interleavings;") },

    // Every task is polled through the library. The second form is under tokio's `tracing` feature.
    replace!("util/trace.rs",
        1 * "pub(crate) fn task<F>(task: F, _kind: &'static str, _meta: SpawnMeta<'_>, _id: u64) -> F {"
        => "#[track_caller] pub(crate) fn task<F>(task: F, kind: &'static str, _meta: SpawnMeta<'_>, id: u64) \
            -> crate::__interleavings::Gated<F> { let task = crate::__interleavings::Gated::new(task, kind, id);"),
    replace!("util/trace.rs",
        1 * "pub(crate) fn task<F>(task: F, kind: &'static str, meta: SpawnMeta<'_>, id: u64) -> Instrumented<F> {"
        => "#[track_caller] pub(crate) fn task<F>(task: F, kind: &'static str, meta: SpawnMeta<'_>, id: u64) \
            -> Instrumented<crate::__interleavings::Gated<F>> { let task = crate::__interleavings::Gated::new(task, kind, id);"),

    // A hosted runtime hands its tasks and its blocking jobs to the library.
    append!("runtime/builder.rs", "builder.rs"),
    append!("runtime/context.rs", "context.rs"),
    append!("runtime/handle.rs", "handle.rs"),
    append!("runtime/task/mod.rs", "task.rs"),
    append!("runtime/scheduler/current_thread/mod.rs", "current_thread.rs"),
    append!("runtime/blocking/pool.rs", "pool.rs"),
    after!("runtime/scheduler/current_thread/mod.rs", "pub(crate) struct Handle {",
        "pub(crate) host: std::sync::OnceLock<Arc<dyn crate::__interleavings::Scheduler>>,"),
    after!("runtime/scheduler/current_thread/mod.rs", "let handle = Arc::new(Handle {",
        "host: Default::default(),"),
    after!("runtime/scheduler/current_thread/mod.rs", "fn schedule(&self, task: task::Notified<Self>) {",
        "let Some(task) = self.offer_to_host(task) else { return };"),
    replace!("runtime/blocking/pool.rs",
        1 * "fn spawn_task(&self, task: Task, rt: &Handle) -> Result<(), SpawnError> {"
        => "#[track_caller] fn spawn_task(&self, task: Task, rt: &Handle) -> Result<(), SpawnError> { \
            let Some(task) = task.offer_to_host(rt) else { return Ok(()) };"),
    after!("runtime/handle.rs", "pub fn runtime_flavor(&self) -> RuntimeFlavor {",
        "if self.host().is_some_and(|host| host.is_multi_thread()) { return RuntimeFlavor::MultiThread; }"),

    replace!("runtime/scheduler/current_thread/mod.rs",
        1 * "pub(crate) fn shutdown(&mut self, handle" => "pub(crate) fn shutdown(&self, handle"),

    // The library moves the clock, and needs to know what else does and what may come from outside.
    append!("runtime/time/mod.rs", "time.rs"),
    append!("runtime/time/source.rs", "time_source.rs"),
    after!("time/clock.rs", "inner.base += duration;",
        "crate::__interleavings::tell(|hooks| hooks.clock_advanced(duration));"),
    after!("signal/unix.rs", "fn signal_enable(signal: SignalKind, handle: &Handle) -> io::Result<()> {",
        "crate::__interleavings::tell(|hooks| hooks.listens_for_signal());"),

    // An operation may be made to yield, and a yield may last longer.
    append!("task/coop/mod.rs", "coop.rs"),
    replace!("lib.rs",
        1 * "fn trace_leaf(_: &mut std::task::Context<'_>) -> std::task::Poll<()> {"
        => "fn trace_leaf(cx: &mut std::task::Context<'_>) -> std::task::Poll<()> { \
            std::task::ready!(crate::__interleavings::operation(cx));",
        1 * "fn trace_leaf() ->" => "fn trace_leaf() ->"),
    after!("task/coop/mod.rs", "fn poll_proceed(cx: &mut Context<'_>) -> Poll<RestoreOnPending> {",
        "if crate::__interleavings::LEAF_IS_BLIND { std::task::ready!(crate::__interleavings::operation(cx)); }"),
    after!("task/yield_now.rs", "pub async fn yield_now() {",
        "if crate::__interleavings::yield_now().await { return; }"),

    // Tokio's randomness becomes a choice.
    replace!("macros/support.rs",
        1 * "pub fn thread_rng_n(n: u32) -> u32 {"
        => "#[track_caller] pub fn thread_rng_n(n: u32) -> u32 { \
            if let Some(first) = crate::__interleavings::first_branch(n) { return first; }"),
    replace!("sync/watch.rs",
        1 * "crate::runtime::context::thread_rng_n(8)"
        => "crate::__interleavings::wake_group(8).unwrap_or_else(|| crate::runtime::context::thread_rng_n(8))"),

    // The library follows the branches of `select!` and `join!`.
    before!("macros/select.rs", "let start = $start;",
        "let _branches = $crate::__interleavings::Branches::enter(); \
         let lines: &'static [u32] = &[$($crate::__interleavings::line_of!($fut)),+];"),
    after!("macros/select.rs", "is_pending = true;",
        "if $crate::__interleavings::Branch::new(lines, branch).waits() { return $crate::macros::support::Poll::Pending; }"),
    replace!("macros/select.rs",
        1 * "// The select is complete, return the value"
        => "$crate::__interleavings::Branch::new(lines, branch).wins();"),
    after!("macros/join.rs", "poll_fn(move |cx| {", "let _branches = $crate::__interleavings::Branches::enter();"),
    after!("macros/try_join.rs", "poll_fn(move |cx| {", "let _branches = $crate::__interleavings::Branches::enter();"),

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
