//! What the edited tokio calls, wherever it has no runtime at hand.

use std::{
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{FutureNews, Here, Run, RunKind},
    model::{ChoiceKind, Site},
    process::Sighting,
};
use interleavings_protocol::hooks::{Branch, Foreign, FutureEvent, Host, Runtimes, Shape, Task};

use super::{
    exits::{note_branch, note_timeout},
    host::RuntimeHost,
    local_task::LocalTask,
    sets, yields,
};
use crate::{
    command::saw,
    threads::{
        Launch, Mode, Stretch, World, before_task_spawn, between_branches, enter, intercept,
        keep_a_spare_thread, with_world,
    },
};

pub struct RuntimeHooks;

/// Does `work` if this thread is running the test's code in a run.
fn in_test<T>(work: impl FnOnce(&mut Run, &mut World) -> T) -> Option<T> {
    intercept(|mode| (mode == Mode::User).then(|| with_world(work)))??
}

impl Runtimes for RuntimeHooks {
    fn host(&self, shape: Shape) -> Option<Foreign<dyn Host>> {
        saw(Sighting::Runtime);
        Launch::begin_if_waiting();
        let host = in_test(|run, world| {
            // A harness's process outlives its runs, and so may a runtime that its body builds.
            let may_outlive_run = world.kind == RunKind::Harness && world.roster.has_pools();
            (!may_outlive_run).then(|| RuntimeHost::new(run, world, shape))
        });
        Some(Foreign::new(Box::new(host??)))
    }

    fn overlaps(&self) {
        saw(Sighting::Overlap);
        intercept(|mode| (cfg!(stand_ins) && mode == Mode::User).then(before_task_spawn));
    }

    fn local_task(&self, site: Site) -> Option<Foreign<dyn Task>> {
        in_test(|_, _| Foreign::new(Box::new(LocalTask::new(site)) as Box<dyn Task>))
    }

    fn operation(&self, cx: &Context<'_>) -> Poll<()> {
        let is_forced = in_test(|run, world| {
            let is_forced = yields::is_forced(run, world, cx.waker());
            run.note_futures(FutureNews::Operation { is_forced });
            is_forced
        });
        if is_forced != Some(true) {
            return Poll::Ready(());
        }
        sets::wake_after_yield(cx.waker());
        Poll::Pending
    }

    fn branches(&self, is_entering: bool) {
        saw(Sighting::Overlap);
        Stretch::note_branch(is_entering);
    }

    fn enters_member(&self, outer: &Waker, own: &Waker) -> Option<usize> {
        saw(Sighting::Set);
        sets::enter_member(outer, own)
    }

    fn leaves_member(&self, outer: Option<usize>) {
        sets::leave_member(outer);
    }

    fn leaves_set(&self) {
        sets::end_poll();
    }

    fn future(&self, address: usize, event: FutureEvent) {
        intercept(|_| with_world(|run, _| run.note_futures(FutureNews::Of { address, event })));
    }

    fn polls_by_hand(&self, is_entering: bool) {
        let change = if is_entering { 1 } else { -1 };
        Stretch::update(|stretch| {
            stretch.polls_by_hand = stretch.polls_by_hand.saturating_add_signed(change);
        });
    }

    fn first_branch(&self, count: u32, site: Site) -> Option<u32> {
        in_test(|run, world| {
            if count > 1 && world.is_opening() {
                run.observed().has_choices = true;
            }
            run.choose(ChoiceKind::Select, count.into(), site) as u32
        })
    }

    fn branch_waits(&self, branch: Branch) -> bool {
        let noted = in_test(|run, _| {
            note_branch(run, branch, false);
            run.note_calls(Here::BranchWaits { select: branch.select, index: branch.index });
        });
        // Otherwise a later branch could win over one that was ready, even in a biased `select!`.
        let must_yield = noted.is_some() && Stretch::get().is_yielding();
        if cfg!(stand_ins) && noted.is_some() && !must_yield {
            enter(between_branches);
        }
        must_yield
    }

    fn branch_wins(&self, branch: Branch) {
        in_test(|run, _| {
            let line = note_branch(run, branch, true);
            run.note_calls(Here::BranchWins { select: branch.select, index: branch.index, line });
        });
    }

    fn wake_group(&self, count: u32) -> Option<u32> {
        in_test(|run, _| run.choose_rarely(ChoiceKind::WakeGroup, count.into(), Some(1), 0) as u32)
    }

    fn timeout(&self, site: Site, has_fired: bool) {
        in_test(|run, _| note_timeout(run, site, has_fired));
    }

    fn clock_advanced(&self, by: Duration) {
        in_test(|run, world| {
            world.advance(run, by);
            world.drivers.make_due();
        });
    }

    fn now(&self) -> Option<Instant> {
        if cfg!(stand_ins) {
            return None;
        }
        let is_users = Mode::current() == Mode::User;
        enter(|| {
            with_world(|run, world| {
                if is_users {
                    world.clocks.tick();
                }
                world.clocks.instant(run.clock.now())
            })
        })??
    }

    fn calls_job(&self, is_entering: bool) {
        // In tokio's own pool, the whole thread counts as the test's code.
        if Stretch::get().is_job {
            Stretch::update(|stretch| stretch.has_returned = !is_entering);
            if is_entering { Mode::User } else { Mode::Runtime }.set();
        }
    }

    fn blocks_in_place(&self, is_entering: bool) {
        let pool = in_test(|_, world| {
            let thread = world.this_thread();
            let was_in_place = thread.calls_in_place > 0;
            thread.calls_in_place =
                thread.calls_in_place.saturating_add_signed(if is_entering { 1 } else { -1 });
            let has_changed = was_in_place != (thread.calls_in_place > 0);
            let own =
                thread.posts.first().filter(|post| has_changed && post.root.is_none())?.pool?;
            let polls = &mut world.roster[own].polls_in_place;
            *polls = polls.saturating_add_signed(if is_entering { 1 } else { -1 });
            Some(own)
        });
        if let Some(pool) = pool.flatten().filter(|_| is_entering) {
            enter(|| keep_a_spare_thread(pool));
        }
    }
}
