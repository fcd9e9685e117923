//! Wakers. One is only a number, so it costs nothing to make, clone or drop, and it cannot dangle.
//! On the run's thread it acts at once, and from anywhere else it goes through the run's inbox.

use std::{
    mem::ManuallyDrop,
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::{
    Run, TaskId,
    inbox::{self, Inbox},
    with_run,
};
use crate::model::{ChoiceKind, LaneId};

/// The number in a waker. No two runs use the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Token(pub usize);

static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|data| RawWaker::new(data, &VTABLE), wake, wake, drop);

fn wake(data: *const ()) {
    let token = Token(data.addr());
    if with_run(|run| run.receive(token)) != Some(true) {
        inbox::post(token);
    }
}

impl Token {
    /// An `Arc` here would put two atomic operations into every await, a tenth of a short step.
    #[inline]
    #[expect(unsafe_code)]
    pub fn waker(self) -> ManuallyDrop<Waker> {
        // SAFETY: nothing in the vtable reads through the pointer, and all of it is thread-safe.
        ManuallyDrop::new(unsafe { Waker::new(ptr::without_provenance(self.0), &VTABLE) })
    }
}

/// A token, counted from its run's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WakerId(u32);

#[derive(Clone, Copy)]
enum Target {
    Task(TaskId),
    /// The future behind the lane's gate.
    Lane(LaneId),
    /// A newer waker has replaced this one, in this task.
    Dead(TaskId),
}

pub(super) struct Wakers {
    pub inbox: Inbox,
    first: Token,
    targets: Vec<Target>,
}

impl Wakers {
    pub fn new() -> Self {
        let inbox = Inbox::new();
        Self { first: inbox.first_token(), inbox, targets: Vec::new() }
    }

    /// Makes all of this run's wakers do nothing.
    #[inline]
    pub fn retire(&mut self) {
        self.first.0 += self.targets.len();
        self.targets.clear();
        if self.inbox.is_running_out(self.first) {
            *self = Self::new();
        }
    }

    #[inline]
    pub fn token(&self, id: WakerId) -> Token {
        Token(self.first.0.wrapping_add(id.0 as usize))
    }

    #[inline]
    pub fn for_task(&mut self, task: TaskId) -> WakerId {
        self.issue(Target::Task(task))
    }

    #[inline]
    pub fn for_lane(&mut self, lane: LaneId) -> WakerId {
        self.issue(Target::Lane(lane))
    }

    /// A lane's waker that outlives its gate wakes the task, as it would have with no wrapper.
    #[inline]
    pub fn hand_over(&mut self, id: WakerId, task: TaskId) {
        self.targets[id.0 as usize] = Target::Task(task);
    }

    pub fn move_to_lane(&mut self, id: WakerId, lane: LaneId) {
        self.targets[id.0 as usize] = Target::Lane(lane);
    }

    #[inline]
    fn issue(&mut self, target: Target) -> WakerId {
        self.targets.push(target);
        WakerId(self.targets.len() as u32 - 1)
    }
}

impl Run {
    /// For `strict_wakers`: gives `old` back, or kills it and gives a new one.
    pub(super) fn maybe_replace_waker(&mut self, old: WakerId, lane: LaneId) -> WakerId {
        let target = self.wakers.targets[old.0 as usize];
        let held = self.lane(lane);
        let (owner, site) =
            (held.owner, if matches!(target, Target::Lane(_)) { held.site } else { held.origin });
        if self.choose_in(lane, ChoiceKind::NewWaker, 2, site) == 0 {
            return old;
        }
        self.wakers.targets[old.0 as usize] = Target::Dead(owner);
        self.wakers.issue(target)
    }

    /// False if the waker is another run's.
    #[inline]
    fn receive(&mut self, token: Token) -> bool {
        match self.wakers.targets.get(token.0.wrapping_sub(self.wakers.first.0)) {
            Some(&Target::Task(task)) => self.wake_task(task),
            Some(&Target::Lane(lane)) => self.wake_lane(lane),
            Some(&Target::Dead(task)) => self.task(task).dead_waker_rang = true,
            None => return false,
        }
        true
    }

    #[cold]
    pub(super) fn deliver_mail(&mut self) {
        for letter in self.wakers.inbox.take() {
            let is_ours = self.receive(letter.token);
            self.notices().foreign_wake |= is_ours && letter.is_foreign;
        }
    }

    /// Gives a real thread the time to wake a task, so that it is not taken for a deadlock.
    pub(super) fn wait_for_another_thread(&mut self) -> bool {
        if !self.patience.is_zero() {
            self.heartbeat.rest();
            self.wakers.inbox.wait(self.patience);
            self.result.waited_in_vain = !self.wakers.inbox.has_mail();
        }
        self.wakers.inbox.has_mail()
    }
}
