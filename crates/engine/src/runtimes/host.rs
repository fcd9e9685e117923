//! What takes the place of one runtime's queue and threads.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    task::{Context, Poll},
    time::Duration,
};

use interleavings_core::{
    executor::{Run, RunKind, TaskKind},
    model::{ChoiceKind, OpeningRun, Place, Site},
};
use interleavings_protocol::hooks::{
    self, Foreign, Host, Pause, PollFn, Runnable, Runtime, Shape, Task,
};

use super::{task_panics::TaskEnd, tasks::Tasks, yields};
use crate::threads::{
    self, Home, Mailbox, Mode, Pool, PoolId, Reason, Stretch, World, block, enter,
    keep_a_spare_thread, spawn_task, with_world,
};

/// A runtime whose tasks run side by side has this many threads, unless it has asked for more. So
/// threads do not grow with tasks, and every order is still one that a real runtime can take.
const THREADS_SIDE_BY_SIDE: usize = 16;
/// The opening run spreads tasks over this many threads, to show whether they need each other's
/// thread-locals.
const THREADS_IN_THE_OPENING: usize = 6;
/// Tokio's own limit.
const BLOCKING_THREADS: usize = 512;

pub struct RuntimeHost {
    shape: Shape,
    has_own_workers: bool,
    workers: PoolId,
    blocking: PoolId,
    tasks: Arc<Tasks>,
    /// It reaches the run from other threads, and tells the run from any other.
    mailbox: Arc<Mailbox>,
}

impl RuntimeHost {
    pub fn new(run: &mut Run, world: &mut World, shape: Shape) -> Self {
        let asked_for = if let Shape::MultiThread(count) = shape { count } else { 0 };
        if world.is_opening() {
            let observed = run.observed();
            observed.has_current_thread_runtime |= asked_for == 0;
            observed.has_multi_thread_runtime |= asked_for > 0;
        }
        let could_have_more =
            cfg!(stand_ins) && shape != Shape::Local && asked_for < THREADS_SIDE_BY_SIDE;
        let is_side_by_side = could_have_more && chooses_side_by_side(run, world);
        let mut workers = Pool::new(if is_side_by_side { THREADS_SIDE_BY_SIDE } else { asked_for });
        workers.needs_driving = asked_for == 0;
        workers.spread =
            if is_side_by_side && world.is_opening() { THREADS_IN_THE_OPENING } else { 1 };
        Self {
            shape,
            has_own_workers: cfg!(stand_ins) && workers.size > 0,
            workers: world.roster.add_pool(workers),
            blocking: world.roster.add_pool(Pool::new(BLOCKING_THREADS)),
            tasks: Arc::default(),
            mailbox: Arc::clone(&world.mailbox),
        }
    }

    /// Does the engine's `work`, if this thread holds the turn of this runtime's run.
    fn enter<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        enter(|| with_world(|_, world| Arc::ptr_eq(&world.mailbox, &self.mailbox))?.then(work))?
    }

    fn wait_until(
        timeout: Option<Duration>,
        holds: impl Fn(&threads::Roster) -> bool + Send + 'static,
    ) {
        if timeout != Some(Duration::ZERO)
            && with_world(|_, world| holds(&world.roster)) == Some(false)
        {
            block(Reason::Roster(Box::new(holds)), timeout);
        }
    }

    fn give_tasks_a_last_chance(&self) {
        let is_thorough =
            with_world(|_, world| world.briefing.opening == Some(OpeningRun::SideBySide));
        if is_thorough == Some(true) {
            // This run lets the tasks go on, to learn which panic once the test has let go of them.
            with_world(|_, world| world.roster[self.workers].needs_driving = false);
            block(Reason::Aside, None);
        } else if matches!(self.shape, Shape::MultiThread(_)) && self.has_own_workers {
            // A worker may get to a task that is ready before it hears of the shutdown.
            block(Reason::Stopped, None);
        }
    }
}

fn chooses_side_by_side(run: &mut Run, world: &World) -> bool {
    if world.is_opening() {
        run.observed().could_go_side_by_side = true;
    }
    let is_allowed = !world.briefing.keeps_tasks_at_home;
    if world.briefing.opening == Some(OpeningRun::SideBySide) {
        run.impose(ChoiceKind::SideBySide);
        return true;
    }
    // It is asked even if the answer can only be no, so that a schedule needs no briefing.
    run.choose_rarely(ChoiceKind::SideBySide, 2, is_allowed.then_some(1), 0) == 1
}

impl Host for RuntimeHost {
    fn attach(&self, runtime: Foreign<dyn Runtime>) {
        let runtime = Arc::new(runtime);
        let starter = |pool| {
            let runtime = Arc::clone(&runtime);
            Arc::new(move || runtime.start_thread(pool)) as _
        };
        self.enter(|| {
            with_world(|_, world| {
                world.roster[self.workers].start_thread =
                    self.has_own_workers.then(|| starter(hooks::Pool::Workers));
                world.roster[self.blocking].start_thread = Some(starter(hooks::Pool::Blocking));
                world.drivers.add(self.workers, Arc::clone(&runtime));
            });
            keep_a_spare_thread(self.workers);
        });
    }

    fn schedule(&self, id: u64, site: Option<Site>, runnable: Runnable) {
        let (tasks, workers) = (Arc::clone(&self.tasks), self.workers);
        let schedule = move || tasks.schedule(workers, id, site, runnable);
        match self.enter(|| ()) {
            Some(()) => Mode::Engine.during(schedule),
            None => Mode::Engine.during(|| self.mailbox.post(schedule)),
        }
    }

    fn task(&self, id: u64) -> Option<Foreign<dyn Task>> {
        Some(Foreign::new(Box::new(self.enter(|| self.tasks.attach(id))??)))
    }

    fn takes_jobs(&self) -> bool {
        let is_open = || with_world(|_, world| !world.roster[self.blocking].is_dismissed);
        cfg!(stand_ins) && self.enter(is_open) == Some(Some(true))
    }

    fn spawn_job(&self, site: Site, job: Runnable) {
        let (mut job, tasks) = (Some(job), Arc::clone(&self.tasks));
        let run_job = Box::new(move |_: &mut Context<'_>| {
            Stretch::of_job(site).begin();
            job.take().into_iter().for_each(|mut job| Mode::Runtime.during(move || (*job)()));
            with_world(|run, world| {
                let panic = world.panics.take_last_of(world.holder).map(|mut fault| {
                    fault.notes.push(format!("in the blocking job from {}", Place::from(site)));
                    fault
                });
                let is_late = tasks.is_winding_down.load(Relaxed);
                TaskEnd { origin: site, panic, is_late }.judge(run, world);
            });
            Poll::Ready(())
        });
        self.enter(|| {
            keep_a_spare_thread(self.blocking);
            with_world(|run, world| {
                spawn_task(
                    run,
                    world,
                    TaskKind::Thread,
                    Some(site),
                    Home::Pool(self.blocking),
                    run_job,
                )
            })
        });
    }

    fn block_on(&self, drives: bool, site: Site, poll: PollFn<'_>) -> Option<bool> {
        // Without threads of its own, a multi-thread runtime borrows any that waits for it.
        let is_borrower = matches!(self.shape, Shape::MultiThread(_)) && !self.has_own_workers;
        self.enter(|| {
            let was_winding_down = self.tasks.is_winding_down.swap(false, Relaxed);
            let has_returned =
                threads::block_on((drives || is_borrower).then_some(self.workers), site, poll);
            let is_left_midway = with_world(|_, world| {
                let workers = &world.roster[self.workers];
                let is_left = workers.driven_by.is_empty() && (drives || was_winding_down);
                self.tasks.is_winding_down.store(is_left, Relaxed);
                is_left && workers.needs_driving && workers.polls > 0
            });
            if is_left_midway == Some(true) {
                // No poll of a current-thread runtime's outlasts its `block_on`.
                block(Reason::Aside, None);
            }
            has_returned
        })
        .or_else(|| self.mailbox.is_closed().then_some(false))
    }

    fn work(&self) {
        self.enter(threads::work);
    }

    fn yield_now(&self, cx: &Context<'_>) -> Option<Foreign<dyn Pause>> {
        let pause = |run: &mut Run, world: &mut World| {
            let is_relied_on =
                world.kind == RunKind::Process && !matches!(self.shape, Shape::MultiThread(_));
            is_relied_on.then(|| yields::yield_now(run, world, self.workers, cx.waker()))?
        };
        self.enter(|| with_world(pause))??.map(Foreign::new)
    }

    fn stop_tasks(&self, timeout: Option<Duration>) {
        let workers = self.workers;
        self.enter(|| {
            self.tasks.is_winding_down.store(true, Relaxed);
            if !self.tasks.is_empty() && timeout != Some(Duration::ZERO) {
                self.give_tasks_a_last_chance();
            }
            with_world(|_, world| world.roster[workers].is_stopped = true);
            Self::wait_until(timeout, move |roster| roster[workers].polls == 0);
        });
    }

    fn stop_threads(&self, timeout: Option<Duration>) {
        let pools = [self.workers, self.blocking];
        Mode::Engine.during(|| self.tasks.clear());
        self.enter(|| {
            Self::wait_until(timeout, move |roster| !roster.has_tasks_in(pools[1]));
            let runtime = with_world(|_, world| {
                let starters = pools.map(|pool| world.roster[pool].dismiss());
                (world.drivers.remove(pools[0]), starters)
            });
            Mode::Runtime.during(|| drop(runtime));
            Self::wait_until(timeout, move |roster| {
                pools.iter().all(|&pool| roster[pool].threads.is_empty())
            });
        });
    }
}
