//! A poll that stands still midway while other steps are taken. Its thread keeps its stack.

use std::{mem, task::Waker};

use super::{
    ids::{TaskId, WakerId},
    run::Run,
    stepping::Stepping,
    stop::{Stop, Wait},
    tasks::{Standstill, TaskKind},
    waker,
    wakers::Target,
};
use crate::model::{Action, LaneId};

/// What a suspended poll needs in order to go on.
pub struct Suspension {
    task: TaskId,
    lane: LaneId,
    stepping: Stepping,
}

impl Suspension {
    /// Suspends the poll that is under way, or else a chore that is done between steps. It can go on
    /// when `wait` is over, or when the waker is woken.
    pub fn begin(run: &mut Run, is_chore: bool, wait: Option<Wait>) -> (Self, Waker) {
        let task = match is_chore {
            true => {
                let key = run.lanes.child_key(TaskId::BODY);
                run.add_idle_task(TaskKind::HostQueue, key, run.config.site)
            }
            false => run.stepping.task(),
        };
        let (lane, waker) = hold(run, task, Action::Resume, wait);
        run.tasks.set_standstill(task, Standstill::Suspended);
        if let Some(tracer) = &run.tracer {
            tracer.routes().note_stop(run.lanes[lane].key, None);
        }

        (Self { task, lane, stepping: mem::take(&mut run.stepping) }, waker)
    }

    /// The task whose poll is suspended.
    pub fn task(&self) -> TaskId {
        self.task
    }

    /// The poll goes on, in the step that has begun.
    pub fn end(self, run: &mut Run) {
        run.lanes.free(self.lane);
        run.stepping = self.stepping;
        if run.stepping.task() == self.task {
            run.stepping.begin(self.task, self.lane);
        }
        if run.tasks.set_standstill(self.task, Standstill::No) == Standstill::SuspendedAndWoken {
            run.wake_task(self.task);
        }
        run.tasks.note_poll(self.task, run.steps());
        if let Some(tracer) = &run.tracer {
            tracer.resume_poll(run.result.steps);
        }
    }
}

/// What a task was doing when it called `block_on`, which polls another future in its lane.
pub struct OuterPoll {
    stepping: Stepping,
    waker: WakerId,
}

impl OuterPoll {
    /// Gives the task that is stepping a new waker, and begins a poll with that.
    pub fn put_aside(run: &mut Run) -> (Self, Waker) {
        let (task, lane) = (run.stepping.task(), run.stepping.lane());
        let outer = Self { stepping: mem::take(&mut run.stepping), waker: run.tasks[task].waker };
        run.tasks.replace_waker(task, run.wakers.issue(Target::Task(task)));
        if let Some(tracer) = &mut run.tracer {
            tracer.begin_poll(task, run.result.steps);
        }
        let waker = waker::waker_of(run, task);
        run.stepping.begin(task, lane);
        run.stepping.begin_polling(&waker);
        (outer, waker)
    }

    /// Goes back to the outer poll, once the inner future is done.
    pub fn restore(self, run: &mut Run) {
        let (task, lane) = (run.stepping.task(), run.stepping.lane());
        run.wakers.retarget(run.tasks[task].waker, Target::Nothing);
        run.tasks.replace_waker(task, self.waker);
        if let Some(queued) = run.tasks.dequeue(task) {
            run.lanes.free(queued);
        }
        run.stepping = self.stepping;
        run.stepping.begin(task, lane);
        // A wake-up for an outer poll may have been spent on the inner future.
        run.stepping.absorbs_wake(task);
    }
}

/// Puts off the next poll of `task` until `wait` is over, or until the waker is woken.
pub fn postpone(run: &mut Run, task: TaskId, action: Action, wait: Option<Wait>) -> Waker {
    let (lane, waker) = hold(run, task, action, wait);
    run.tasks.queue(task, lane);
    waker
}

fn hold(run: &mut Run, task: TaskId, action: Action, wait: Option<Wait>) -> (LaneId, Waker) {
    let (lane, site) = (run.lanes.claim(task), run.tasks[task].site);
    let id = run.wakers.issue(Target::Held(lane));
    run.lanes.describe(lane, action, site);
    run.lanes.wait_behind_gate(lane, id);
    if let Some(wait) = wait {
        Stop::new(action, wait, site).begin(run, lane);
    }
    (lane, waker::untraced(run, id))
}
