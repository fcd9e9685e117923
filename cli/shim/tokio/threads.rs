//! What the engine asks of a hosted runtime: threads, and a look at its timers and sockets.

use std::{
    future::poll_fn,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use super::{
    hooks::{Foreign, PollFn, Pool, Runtime, Site, Timers},
    hosted::{AsWorker, Hosted},
};
use crate::runtime::{Handle, context};

/// As much as a test's own thread may have, since that is where tokio would poll the task.
const BORROWED_STACK_SIZE: usize = 8 << 20;

/// The builder's settings for a runtime's threads.
pub(crate) struct Threads {
    pub(crate) name: Arc<dyn Fn() -> String + Send + Sync>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) after_start: Option<Arc<dyn Fn() + Send + Sync>>,
    pub(crate) before_stop: Option<Arc<dyn Fn() + Send + Sync>>,
}

struct Attached {
    handle: Handle,
    hosted: Arc<Hosted>,
    own: Arc<Threads>,
    /// The threads that poll tasks. Those of a current-thread runtime pass for the one that built it.
    workers: Arc<Threads>,
    workers_started: AtomicUsize,
}

pub(crate) fn attach(hosted: Arc<Hosted>, handle: Handle, threads: Threads) {
    let (own, name) = (Arc::new(threads), thread::current().name().unwrap_or_default().to_owned());
    let workers = match hosted.workers() {
        Some(_) => Arc::clone(&own),
        None => Arc::new(Threads {
            name: Arc::new(move || name.clone()),
            stack_size: Some(BORROWED_STACK_SIZE),
            after_start: None,
            before_stop: None,
        }),
    };
    hosted.host.attach(Foreign::new(Box::new(Attached {
        handle,
        hosted: Arc::clone(&hosted),
        own,
        workers,
        workers_started: AtomicUsize::new(0),
    })));
}

impl Runtime for Attached {
    fn start_thread(&self, pool: Pool) {
        let threads = Arc::clone(if pool == Pool::Workers { &self.workers } else { &self.own });
        let mut builder = thread::Builder::new().name((threads.name)());
        if let Some(size) = threads.stack_size {
            builder = builder.stack_size(size);
        }
        let (handle, hosted) = (self.handle.clone(), Arc::clone(&self.hosted));
        // A runtime whose tasks run side by side has more threads than indices.
        let started = self.workers_started.fetch_add(usize::from(pool == Pool::Workers), Relaxed);
        let index = started % hosted.workers().unwrap_or(1);
        let work = move || {
            let _context = handle.enter();
            threads.after_start.iter().for_each(|callback| callback());
            match pool {
                Pool::Workers => {
                    let _worker = AsWorker::enter(index);
                    context::enter_runtime(&handle.inner, hosted.workers().is_some(), |_| {
                        hosted.host.work()
                    })
                }
                Pool::Blocking => hosted.host.work(),
            }
            threads.before_stop.iter().for_each(|callback| callback());
        };
        builder.spawn(work).expect("the system would not start a thread for the runtime");
    }

    fn drive(&self, skip: Duration) -> Timers {
        self.hosted.drive(&self.handle.inner, skip)
    }

    fn is_current(&self) -> bool {
        Hosted::current().is_some_and(|hosted| Arc::ptr_eq(&hosted, &self.hosted))
    }

    fn block_on(&self, site: Site, poll: PollFn<'_>) {
        let future = std::pin::pin!(poll_fn(poll));
        let block_on = || self.hosted.block_on_at(site, &self.handle.inner, false, future);
        // It unwinds when the run has failed.
        let _ = panic::catch_unwind(AssertUnwindSafe(block_on));
    }
}
