//! Finds, in a traced run, the futures of the user's that are dropped midway.
//!
//! Nothing shows a drop itself. But the awaits of a future are known from its last poll, and so are
//! the events that end it: a timeout, a `select!`, a choice to cancel, an abort, and the end of its task.

use std::sync::Arc;

use super::{ids::TaskId, waits::Wait};
use crate::{
    model::{Chain, Dropped, Dropper, Map, Place, Site, StepKey},
    source::{Stack, UserFrames},
};

/// Of a task's awaits, only the last few can be those of a future that is still under way.
const MOST_AWAITS: usize = 24;

/// How the future of a task has come to be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskEnding {
    /// It was aborted.
    Aborted,
    /// It has returned.
    Returned {
        /// Whether the user's own code spawned it.
        is_users: bool,
    },
}

#[derive(Clone)]
struct Await {
    step: StepKey,
    wait: Arc<Wait>,
}

/// A task has found a connection closed.
struct Disconnect {
    step: StepKey,
    stack: Stack,
}

/// An event that may have dropped a future, with the awaits that the future may have been at.
enum Event {
    AfterPoll { by: Dropper, stack: Stack, awaits: Vec<Await> },
    Select { site: Site, wait: Arc<Wait> },
    End { ending: TaskEnding, disconnect: Option<Disconnect>, awaits: Vec<Await> },
}

#[derive(Default)]
pub(super) struct Drops {
    /// The last awaits of each task, oldest first.
    awaits: Map<TaskId, Vec<Await>>,
    disconnects: Map<TaskId, Disconnect>,
    events: Map<StepKey, Vec<Event>>,
}

impl Drops {
    pub fn note_await(&mut self, task: TaskId, step: StepKey, wait: Arc<Wait>) {
        let awaits = self.awaits.entry(task).or_default();
        awaits.drain(..awaits.len().saturating_sub(MOST_AWAITS - 1));
        awaits.push(Await { step, wait });
    }

    /// The task has a poll that is not watched, so its awaits are no longer known.
    pub fn forget(&mut self, task: TaskId) {
        self.awaits.remove(&task);
    }

    /// A timeout polls its future before it looks at the time.
    pub fn note_timeout(&mut self, task: TaskId, step: StepKey, site: Site) {
        self.note_after_poll(task, step, Dropper::Timeout(site.into()));
    }

    pub fn note_cancel(&mut self, task: TaskId, step: StepKey, site: Site) {
        self.note_after_poll(task, step, Dropper::Cancel(site.into()));
    }

    fn note_after_poll(&mut self, task: TaskId, step: StepKey, by: Dropper) {
        let mut awaits = self.awaits.get(&task).cloned().unwrap_or_default();
        awaits.retain(|one| one.step == step);
        self.add(step, Event::AfterPoll { by, stack: Stack::here(), awaits });
    }

    pub fn note_select(
        &mut self,
        step: StepKey,
        site: Site,
        losers: impl Iterator<Item = Arc<Wait>>,
    ) {
        losers.for_each(|wait| self.add(step, Event::Select { site, wait }));
    }

    pub fn note_disconnect(&mut self, task: TaskId, step: StepKey) {
        self.disconnects.insert(task, Disconnect { step, stack: Stack::here() });
    }

    pub fn note_end(&mut self, task: TaskId, step: StepKey, ending: TaskEnding) {
        let awaits = self.awaits.remove(&task).unwrap_or_default();
        let disconnect = self.disconnects.remove(&task);
        self.add(step, Event::End { ending, disconnect, awaits });
    }

    /// What the step has dropped. `asker` gives the last call that woke or aborted its task.
    pub fn of_step(
        &self,
        step: StepKey,
        frames: &UserFrames,
        asker: impl Fn() -> Option<Chain>,
    ) -> Vec<Dropped> {
        let dropped = |event: &Event| match event {
            Event::AfterPoll { by, stack, awaits } => {
                let (_, wait) = inside(awaits, &own_places(stack, frames), frames).next()?;
                Some(Dropped { wait, by: by.clone() })
            }
            Event::Select { site, wait } => {
                let (select, mut wait) = (Place::from(*site), wait.chain(frames)?);
                let outer = wait.calls.iter().position(|call| call.place == select);
                wait.calls.truncate(outer.unwrap_or(usize::MAX));
                wait.has_own_lines().then_some(Dropped { wait, by: Dropper::Select(select) })
            }
            Event::End { ending: TaskEnding::Aborted, awaits, .. } => {
                let (_, wait) = inside(awaits, &[], frames).next()?;
                let aborter = asker().map(|chain| chain.lead().place.clone());
                Some(Dropped { wait, by: Dropper::Abort(aborter) })
            }
            Event::End { ending: TaskEnding::Returned { is_users }, disconnect, awaits } => {
                left_behind(awaits, disconnect.as_ref(), *is_users, frames)
            }
        };
        self.events.get(&step).into_iter().flatten().filter_map(dropped).collect()
    }

    fn add(&mut self, step: StepKey, event: Event) {
        self.events.entry(step).or_default().push(event);
    }
}

/// The future that a task was still awaiting when it returned, as a server does with its handler.
fn left_behind(
    awaits: &[Await],
    disconnect: Option<&Disconnect>,
    is_users: bool,
    frames: &UserFrames,
) -> Option<Dropped> {
    (disconnect.is_some() || !is_users).then_some(())?;
    let callers = disconnect.map(|it| own_places(&it.stack, frames)).unwrap_or_default();
    let mut inner = inside(awaits, &callers, frames);
    let (last, wait) = inner.next()?;
    // A future may take its waker once more in the poll that ends it.
    let has_ended =
        inner.next().is_some_and(|(before, chain)| before.wait.was_woken() && chain == wait);
    let next_step = StepKey { progress: last.step.progress + 1, ..last.step };
    let is_cut_off = disconnect.is_some_and(|it| it.step == next_step);
    let by = if disconnect.is_some() { Dropper::Disconnect } else { Dropper::EndOfTask };
    (!has_ended && (is_cut_off || !last.wait.was_woken())).then_some(Dropped { wait, by })
}

/// The awaits in functions that `callers` have called, latest first, with their chains up to there.
fn inside<'a>(
    awaits: &'a [Await],
    callers: &'a [Place],
    frames: &'a UserFrames,
) -> impl Iterator<Item = (&'a Await, Chain)> {
    awaits.iter().rev().filter_map(move |one| {
        let mut chain = one.wait.chain(frames)?;
        let own = Vec::from_iter(chain.own_places().cloned());
        (own.len() > callers.len() && own.ends_with(callers)).then_some(())?;
        chain.calls.truncate(chain.calls.len() - callers.len());
        Some((one, chain))
    })
}

fn own_places(stack: &Stack, frames: &UserFrames) -> Vec<Place> {
    frames.chain(stack).iter().flat_map(Chain::own_places).cloned().collect()
}
