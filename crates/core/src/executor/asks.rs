//! Finds on whose behalf a task works, when it runs none of the user's code.
//!
//! A database's driver often leaves the work to a task or a thread of its own. The line that matters
//! is then the one that woke it.

use std::{ops::Range, sync::Arc};

use super::{ids::TaskId, waits::Wait};
use crate::{
    model::{Chain, Map},
    source::{Stack, UserFrames},
};

/// An ask may come long before the step that answers it, so this many have stacks in any poll.
const UNWATCHED_STACKS: usize = 3_000;
/// Sockets and timers wake a task too, so this many of its last wake-ups are looked at.
const MOST_LOOKED_AT: usize = 12;

/// The number of an occasion on which one task gave another work, in the order of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AskId(usize);

struct Ask {
    by: TaskId,
    stack: Option<Stack>,
    /// The await that it has woken, if that is known.
    woken: Option<Arc<Wait>>,
}

/// A task that has given another work, and the calls from which it did.
pub(super) struct Asker {
    task: TaskId,
    pub chain: Chain,
}

#[derive(Default)]
pub(super) struct Asks {
    all: Vec<Ask>,
    /// The asks that each task has had, oldest first.
    of_task: Map<TaskId, Vec<AskId>>,
}

impl Asks {
    /// Notes that the task `by` gives work to the task `asked`, or else to a server.
    pub fn add(&mut self, by: TaskId, asked: Option<TaskId>, is_watched: bool) -> AskId {
        let id = self.next_id();
        let stack = (is_watched || id.0 < UNWATCHED_STACKS).then(Stack::here);
        self.all.push(Ask { by, stack, woken: None });
        asked.into_iter().for_each(|task| self.of_task.entry(task).or_default().push(id));
        id
    }

    /// Notes that the last ask has woken `wait`.
    pub fn note_woken(&mut self, wait: Option<Arc<Wait>>) {
        self.all.last_mut().into_iter().for_each(|ask| ask.woken.clone_from(&wait));
    }

    pub fn maker_of(&self, id: AskId) -> TaskId {
        self.all[id.0].by
    }

    pub fn next_id(&self) -> AskId {
        AskId(self.all.len())
    }

    /// The last call of the user's that gave `task` work before the ask `end`.
    pub fn last_to(&self, task: TaskId, end: AskId, frames: &UserFrames) -> Option<Asker> {
        let asks = self.of_task.get(&task)?;
        let earlier = asks[..asks.partition_point(|&id| id < end)].iter().rev();
        let asks = earlier.take(MOST_LOOKED_AT).map(|id| &self.all[id.0]);
        let known = asks.map_while(|ask| Some((ask.by, ask.stack.as_ref()?)));
        let mut askers =
            known.filter_map(|(task, stack)| Some(Asker { task, chain: frames.chain(stack)? }));
        askers.find(|asker| asker.chain.has_own_lines())
    }

    /// The call of the user's that wrote a request in the ask `id`, or on whose behalf that was
    /// written. Its reply was passed on in one of the asks in `replies`.
    pub fn behind(&self, id: AskId, replies: Range<AskId>, frames: &UserFrames) -> Option<Chain> {
        let Ask { by, stack, .. } = &self.all[id.0];
        let own = frames.chain(stack.as_ref()?).filter(Chain::has_own_lines);
        // The task of a driver may have one line of the user's, as in `async { connection.await }`.
        // It is asked through its crate, and it answers.
        let is_served = |asker: &Asker| {
            own.as_ref().is_none_or(|own| {
                let mut answers = self.of_task.get(&asker.task).into_iter().flatten();
                own.own_places().count() == 1
                    && asker.chain.calls[0].dependency.is_some()
                    && answers.any(|&answer| answer > id && self.all[answer.0].by == *by)
            })
        };
        let Some(asker) = self.last_to(*by, id, frames).filter(is_served) else { return own };
        // Of several requests in a row only the first wakes the driver, but each reply has its await.
        let answers = self.all[replies.start.0..replies.end.0].iter().filter(|ask| ask.by == *by);
        let mut awaits = answers.filter_map(|ask| ask.woken.as_ref()?.chain(frames));
        awaits.find(Chain::has_own_lines).or(Some(asker.chain))
    }
}
