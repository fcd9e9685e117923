//! Tokio's tasks, as the engine sees them.

use std::{
    cell::Cell,
    future::Future,
    panic::{self, AssertUnwindSafe, Location},
    pin::Pin,
    task::{Context, Poll},
};

use super::{
    calls::{engine, tell},
    hooks::{Foreign, Polled, Runnable, Site, Task},
    hosted::Hosted,
};

thread_local! {
    /// Tokio schedules a task just after it has wrapped the future, and does not pass the site on.
    static LAST_SPAWN: Cell<Option<Site>> = const { Cell::new(None) };
}

pub(crate) fn take_spawn_site() -> Option<Site> {
    LAST_SPAWN.take()
}

pub(crate) fn runnable(work: impl FnOnce() + Send + 'static) -> Runnable {
    let mut work = Some(work);
    Foreign::new(Box::new(move || work.take().map_or((), |work| work())))
}

/// The engine learns of a task at its first poll.
enum Link {
    Spawned { id: u64 },
    InLocalSet { site: Site },
    Engine(Foreign<dyn Task>),
    None,
}

impl Link {
    fn task(&mut self) -> Option<&mut Foreign<dyn Task>> {
        let found = match *self {
            Self::Spawned { id } => Hosted::current().and_then(|hosted| hosted.host.task(id)),
            Self::InLocalSet { site } => engine().and_then(|engine| engine.local_task(site)),
            Self::Engine(ref mut task) => return Some(task),
            Self::None => return None,
        };
        *self = found.map_or(Self::None, Self::Engine);
        self.task()
    }
}

pin_project_lite::pin_project! {
    /// Every task's future is in one of these.
    pub(crate) struct Gated<F> {
        #[pin]
        future: F,
        link: Link,
    }
}

impl<F> Gated<F> {
    /// `kind` is tokio's word for it.
    #[track_caller]
    pub(crate) fn new(future: F, kind: &str, id: u64) -> Self {
        let site = Location::caller();
        let link = match kind {
            "block_on" => return Self { future, link: Link::None },
            "local" => Link::InLocalSet { site },
            _ => Link::Spawned { id },
        };
        LAST_SPAWN.set(Some(site));
        tell(|engine| engine.overlaps());
        Self { future, link }
    }
}

impl<F: Future> Future for Gated<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let Some(task) = this.link.task() else { return this.future.poll(cx) };
        let mut outcome = Ok(Poll::Pending);
        task.poll(cx, &mut |cx| {
            outcome = panic::catch_unwind(AssertUnwindSafe(|| this.future.as_mut().poll(cx)));
            match outcome {
                Ok(Poll::Pending) => Polled::Pending,
                Ok(Poll::Ready(_)) => Polled::Ready,
                Err(_) => Polled::Panicked,
            }
        });
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}
