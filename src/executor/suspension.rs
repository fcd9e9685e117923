//! A poll that stands still midway while other steps are taken. Its stack is the host's to keep.

use std::{mem, task::Waker};

use super::{
    ids::TaskId,
    lanes::LaneState,
    run::Run,
    step::Work,
    stepping::Stepping,
    stop::{Stop, Wait},
    tasks::TaskKind,
    waker,
    wakers::Target,
};
use crate::model::{Action, LaneId};

pub(crate) struct Suspension {
    task: TaskId,
    lane: LaneId,
    stepping: Stepping,
}

impl Suspension {
    /// Suspends the poll that is under way, or else work of the host's between steps. It can go on
    /// when `wait` is over, or when the waker is woken.
    pub fn begin(run: &mut Run, is_hosts_work: bool, wait: Option<Wait>) -> (Self, Waker) {
        let task = match is_hosts_work {
            true => {
                let key = run.lanes.child_key(TaskId::BODY);
                run.add_idle_task(TaskKind::HostQueue, key, run.config.site)
            }
            false => run.stepping.task(),
        };
        let (lane, waker) = hold(run, task, Action::Resume, wait);
        if let Some(tracer) = &run.tracer {
            tracer.routes().note_stop(run.lanes[lane].key, None);
        }
        run.suspensions.add(task);
        (Self { task, lane, stepping: mem::take(&mut run.stepping) }, waker)
    }

    pub fn task(&self) -> TaskId {
        self.task
    }

    /// Whether it waits for no more than its turn, or for time to pass.
    pub fn can_end(&self, run: &Run) -> bool {
        run.lanes[self.lane].state != LaneState::Waiting
    }

    /// Makes it the next work of a run that is over, and so takes no steps.
    pub fn choose(&self, run: &mut Run) -> Work {
        run.stepping.begin(self.task, self.lane);
        Work::Resume
    }

    /// The poll goes on, in the step that has begun.
    pub fn end(self, run: &mut Run) {
        run.lanes.free(self.lane);
        run.stepping = self.stepping;
        if run.stepping.task() == self.task {
            run.stepping.begin(self.task, self.lane);
        }
        run.tasks.note_poll(self.task, run.steps());
        if let Some(tracer) = &run.tracer {
            tracer.resume_poll(run.result.steps);
        }
        run.suspensions.remove(self.task, &mut run.lanes);
    }
}

/// Puts off the next poll of `task` until `wait` is over, or until the waker is woken.
pub(crate) fn postpone(run: &mut Run, task: TaskId, action: Action, wait: Option<Wait>) -> Waker {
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
