//! The life of one run's runtime.

use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};

use super::{advice, blocking::Pool, host::Tokio, idle, panics, tasks::TokioTasks};
use crate::executor::{Body, current, drive, drop_tasks, guarded};

pub(crate) fn run(body: &dyn Body) {
    let _watch = panics::watcher()();
    let pool = Arc::new(Pool::new());
    let runtime = build(&pool);
    let handle = runtime.handle().clone();
    let _context = handle.enter();
    let host = Tokio::new(&runtime, &pool);
    drive(body, &host);
    let ticks = host.into_ticks();
    pool.close();
    guarded(|| drop(runtime));
    panics::fail_with(pool.take_panics());
    // The destructors of tokio's tasks may have spawned more of ours.
    drop_tasks();
    current(|run| advice::add(run, ticks));
    TokioTasks::uninstall();
}

fn build(pool: &Arc<Pool>) -> Runtime {
    let mut builder = Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    // Come back to us after each task, and first run those that our steps woke.
    builder.event_interval(1).global_queue_interval(1);
    idle::install(&mut builder);
    pool.install(&mut builder);
    #[cfg(tokio_unstable)]
    super::hooks::install(&mut builder);
    builder.build().expect("a runtime with no I/O driver needs nothing from the system")
}
