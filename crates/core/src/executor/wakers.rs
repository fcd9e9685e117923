//! What each of a run's wakers stands for.

use std::sync::Arc;

use super::{
    ids::{TaskId, Token, WakerId},
    inbox::Inbox,
};
use crate::model::LaneId;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Task(TaskId),
    /// The future behind the lane's gate, or the lane's task once that gate has gone.
    Lane(LaneId),
    /// A lane that is held until it is woken, or until its timer fires.
    Held(LaneId),
    /// A newer waker has replaced this one, in this task.
    Dead(TaskId),
    /// The waker was for a `block_on` that has returned.
    Nothing,
    /// A `must_call` callback, which the body may be waiting for.
    MustCall,
}

pub struct Wakers {
    inbox: Arc<Inbox>,
    first: Token,
    targets: Vec<Target>,
}

impl Wakers {
    pub(super) fn new() -> Self {
        let inbox = Inbox::claim();
        Self { first: inbox.retire(), inbox, targets: Vec::new() }
    }

    pub fn inbox(&self) -> &Inbox {
        &self.inbox
    }

    /// Makes all of this run's wakers do nothing.
    #[inline]
    pub(super) fn retire(&mut self) {
        self.first = self.inbox.retire();
        self.targets.clear();
    }

    #[inline]
    pub(super) fn issue(&mut self, target: Target) -> WakerId {
        let id = WakerId(self.targets.len() as u32);
        self.targets.push(target);
        self.inbox.open_to(self.token(id));
        id
    }

    pub(super) fn token(&self, id: WakerId) -> Token {
        Token(self.first.0.wrapping_add(id.0 as usize))
    }

    /// `None` if the token is another run's.
    #[inline]
    pub(super) fn find(&self, token: Token) -> Option<WakerId> {
        let index = token.0.wrapping_sub(self.first.0);
        (index < self.targets.len()).then_some(WakerId(index as u32))
    }

    pub(super) fn target(&self, id: WakerId) -> Target {
        self.targets[id.0 as usize]
    }

    /// Has the waker `id` stand for `target`, and gives back its old target.
    pub(super) fn retarget(&mut self, id: WakerId, target: Target) -> Target {
        std::mem::replace(&mut self.targets[id.0 as usize], target)
    }
}
