//! The test's threads and blocking jobs, as tasks of the run. A step of one is a turn.

use std::{
    sync::{Arc, Mutex},
    task::Poll,
};

use super::{
    futex::{Outcome, Ticket},
    tasks::spawn,
    thread::{State, Thread},
};
use crate::{
    executor::{Run, TaskId, TaskKind, Wait, current, postpone},
    model::{Action, Map, Site},
    sync::lock,
};

/// A job gets its thread at its first turn, and is told whether it will have turns.
pub(super) type StartJob = Box<dyn FnOnce(bool) + Send>;

pub(super) struct NewThread {
    pub thread: Arc<Thread>,
    /// `None` where only the task that started it is known.
    pub site: Option<Site>,
    pub job: Option<StartJob>,
}

struct Entry {
    thread: Arc<Thread>,
    job: Option<StartJob>,
    ticket: Option<Ticket>,
}

#[derive(Default)]
pub(super) struct Threads {
    entries: Mutex<Map<TaskId, Entry>>,
    loose: Mutex<Vec<TaskId>>,
}

impl Threads {
    pub fn add(&self, run: &mut Run, NewThread { thread, site, job }: NewThread) {
        let task = spawn(run, TaskKind::Thread, site);
        lock(&self.entries).insert(task, Entry { thread, job, ticket: None });
    }

    pub fn step(&self, task: TaskId) -> Poll<()> {
        let mut entry = lock(&self.entries).remove(&task).expect("it has not exited");
        let outcome = entry.ticket.take().map_or(Outcome::TimedOut, Ticket::outcome);
        current(|run| {
            run.receive_remote_wakes();
            run.heartbeat.rest();
        });
        let state =
            entry.thread.take_turn(outcome, || entry.job.take().map_or((), |job| job(true)));
        current(|run| {
            // What it woke in its turn is as good as woken by this step.
            let was_foreign = run.notices().foreign_wake;
            run.receive_remote_wakes();
            run.notices().foreign_wake = was_foreign;
        });
        match state {
            State::Exited => return Poll::Ready(()),
            State::Blocked(blockage) => {
                let waker = current(|run| {
                    let wait = match blockage.timeout {
                        Some(timeout) => Some(Wait::Until(run.now().saturating_add(timeout))),
                        None => blockage.futex.is_none().then_some(Wait::Settled),
                    };
                    postpone(run, task, Action::Wake, wait)
                });
                entry.ticket = blockage.futex.map(|futex| futex.wait(waker));
            }
            State::Held | State::Running(_) | State::Released => lock(&self.loose).push(task),
        }
        lock(&self.entries).insert(task, entry);
        Poll::Pending
    }

    /// Gives a step to each loose thread that has blocked or exited. Whether any is still loose.
    pub fn gather_loose(&self, run: &mut Run) -> bool {
        let mut loose = lock(&self.loose);
        loose.retain(|task| {
            let state = lock(&self.entries)[task].thread.state();
            let is_back = matches!(state, State::Blocked(_) | State::Exited);
            if is_back {
                run.queue_task(*task, Action::Wake);
            }
            !is_back
        });
        !loose.is_empty()
    }

    /// Whether any has been released, since a poll was blocked on it.
    pub fn has_released(&self) -> bool {
        lock(&self.entries).values().any(|entry| matches!(entry.thread.state(), State::Released))
    }

    /// The run is over, and destructors may wait for them.
    pub fn release_all(&self) {
        let mut entries = Vec::from_iter(lock(&self.entries).drain());
        entries.sort_by_key(|(task, _)| task.index());
        for (_, entry) in entries {
            entry.thread.release();
            entry.job.into_iter().for_each(|job| job(false));
        }
    }
}
