//! The tasks of one runtime.
//!
//! Each is polled with the run's waker. Tokio's own is kept here, and is woken in the task's step:
//! tokio then hands over the right to poll it. It does so unasked when the task is spawned or aborted.

use std::{
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
};

use interleavings_core::{
    executor::{Here, TaskEnding, TaskId, TaskKind, waker_of},
    model::{Map, Site},
    source::is_users,
    sync::lock,
};
use interleavings_protocol::hooks::{Polled, Runnable, Task};

use super::task_panics::poll_watched;
use crate::threads::{Home, Mode, PoolId, Stretch, enter, spawn_task, with_world};

struct Known {
    task: TaskId,
    runnable: Option<Runnable>,
    tokio_waker: Option<Waker>,
    /// Tokio's waker is being woken, so the runnable that follows is no news.
    is_fetching: bool,
    /// Its future has been polled, and has not been dropped.
    is_alive: bool,
}

/// They are known by tokio's ids for them. No code of tokio's runs under the lock.
#[derive(Default)]
pub struct Tasks {
    known: Mutex<Map<u64, Known>>,
    /// The last `block_on` of the runtime has returned.
    pub is_winding_down: AtomicBool,
}

impl Tasks {
    pub fn is_empty(&self) -> bool {
        lock(&self.known).is_empty()
    }

    /// This thread must hold the turn.
    pub fn schedule(
        self: &Arc<Self>,
        pool: PoolId,
        id: u64,
        site: Option<Site>,
        runnable: Runnable,
    ) {
        let known = &mut *lock(&self.known);
        with_world(|run, world| {
            let known = known.entry(id).or_insert_with(|| {
                let tasks = Arc::clone(self);
                let step =
                    Box::new(move |_: &mut Context<'_>| Mode::Runtime.during(|| tasks.step(id)));
                let task = spawn_task(run, world, TaskKind::Hosted, site, Home::Pool(pool), step);
                Known {
                    task,
                    runnable: None,
                    tokio_waker: None,
                    is_fetching: false,
                    is_alive: false,
                }
            });
            known.runnable = Some(runnable);
            if !known.is_fetching {
                if known.is_alive {
                    run.note_calls(Here::Ask(known.task));
                }
                run.wake_task(known.task);
            }
        });
    }

    fn step(&self, id: u64) -> Poll<()> {
        // With none, another thread has aborted the task, and the news is on its way.
        let Some(mut runnable) = self.fetch(id) else { return Poll::Pending };
        runnable();
        if self.with(id, |known| known.is_alive) == Some(true) {
            return Poll::Pending;
        }
        let ended = lock(&self.known).remove(&id);
        drop(ended);
        Poll::Ready(())
    }

    fn fetch(&self, id: u64) -> Option<Runnable> {
        let waker = self.with(id, |known| {
            known.is_fetching = known.runnable.is_none();
            known.tokio_waker.take_if(|_| known.is_fetching)
        });
        waker?.into_iter().for_each(Waker::wake);
        self.with(id, |known| {
            known.is_fetching = false;
            known.runnable.take()
        })?
    }

    /// The future of the task `id` is about to have its first poll.
    pub fn attach(self: &Arc<Self>, id: u64) -> Option<HostedTask> {
        self.with(id, |known| known.is_alive = true)?;
        Some(HostedTask { tasks: Arc::clone(self), id, last_poll: Polled::Pending })
    }

    /// Forgets the tasks, whose futures the runtime has dropped.
    pub fn clear(&self) {
        let known = mem::take(&mut *lock(&self.known));
        let mut tasks = Vec::from_iter(known.values().map(|known| known.task));
        tasks.sort_by_key(|task| task.index());
        with_world(|run, world| {
            tasks.retain(|&task| world.roster.remove_idle_task(task));
            tasks.into_iter().for_each(|task| run.finish_task(task));
        });
        Mode::Runtime.during(|| drop(known));
    }

    fn with<T>(&self, id: u64, work: impl FnOnce(&mut Known) -> T) -> Option<T> {
        Mode::Engine.during(|| lock(&self.known).get_mut(&id).map(work))
    }
}

pub struct HostedTask {
    tasks: Arc<Tasks>,
    id: u64,
    last_poll: Polled,
}

impl Task for HostedTask {
    fn poll(&mut self, cx: &mut Context<'_>, poll: &mut dyn FnMut(&mut Context<'_>) -> Polled) {
        let tokio_waker = cx.waker().clone();
        let stale = self.tasks.with(self.id, |known| known.tokio_waker.replace(tokio_waker));
        drop(stale);
        let begun = enter(|| {
            with_world(|run, _| {
                let task = run.stepping.task();
                let waker = waker_of(run, task);
                run.stepping.begin_polling(&waker);
                (waker, run.tasks[task].site)
            })
        });
        let Some((waker, site)) = begun.flatten() else { return };
        let outer = Stretch::of_poll(site, None).begin();
        self.last_poll = poll_watched(site, &mut Context::from_waker(&waker), poll, || {
            self.tasks.is_winding_down.load(Relaxed)
        });
        if self.last_poll == Polled::Ready {
            // Tokio now drops the future, and then this. What a destructor does is the test's.
            Stretch::of_drop(site, outer).begin();
            Mode::User.set();
        } else {
            Stretch::update(|stretch| stretch.has_returned = true);
        }
    }
}

impl Drop for HostedTask {
    fn drop(&mut self) {
        if self.last_poll == Polled::Ready {
            Stretch::update(|stretch| stretch.has_returned = true);
            Mode::Runtime.set();
        }
        let task = self.tasks.with(self.id, |known| {
            known.is_alive = false;
            known.task
        });
        enter(|| {
            with_world(|run, _| {
                // A runtime that shuts down drops its tasks in the step of another.
                let task = task.filter(|&task| run.is_traced() && task == run.stepping.task())?;
                run.note_calls(Here::EndOfTask(match self.last_poll {
                    Polled::Pending => TaskEnding::Aborted,
                    Polled::Ready => {
                        TaskEnding::Returned { is_users: is_users(run.tasks[task].site) }
                    }
                    Polled::Panicked => return None,
                }));
                Some(())
            })
        });
    }
}
