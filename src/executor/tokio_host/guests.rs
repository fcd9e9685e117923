//! Tokio's tasks, as the run knows them.

use std::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use tokio::{runtime::Handle, task, time::Instant};

use super::{budget, turns::Idling};
use crate::{
    executor::{
        Run, RunId, TaskId, TaskKind, lanes::LaneState, panics::forgive_tokio_task, with_run,
    },
    report::{Action, LaneKey, Map, Site, counted},
};

pub(in crate::executor) struct Guests {
    handle: Handle,
    start: Instant,
    #[cfg_attr(not(tokio_unstable), expect(dead_code))]
    sentinel: task::Id,
    ids: Map<task::Id, TaskId>,
    /// The live tasks from `spawn_tokio`, with tokio's waker for each once it has been polled.
    shuffled: Map<TaskId, Option<Waker>>,
    /// Our waker, for the shuffled task whose step this is.
    lent: Option<Waker>,
    queue: Option<TaskId>,
    quiet: Quiet,
    pub(super) idling: Option<Idling>,
    pub(super) is_in_turn: bool,
    pub(super) may_have_work: bool,
}

/// When anything last happened, other than the passing of time.
#[derive(Default)]
struct Quiet {
    since: Duration,
    steps: u64,
}

impl Guests {
    pub(super) fn new(handle: Handle, sentinel: task::Id) -> Self {
        Self {
            handle,
            sentinel,
            start: Instant::now(),
            ids: Map::default(),
            shuffled: Map::default(),
            lent: None,
            queue: None,
            quiet: Quiet::default(),
            idling: None,
            is_in_turn: false,
            may_have_work: false,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// The live tasks that are neither shuffled nor the sentinel.
    pub(super) fn unshuffled(&self) -> usize {
        self.handle.metrics().num_alive_tasks().saturating_sub(self.shuffled.len() + 1)
    }

    pub(super) fn is_lending(&self) -> bool {
        self.lent.is_some()
    }

    pub(super) fn quiet_since(&mut self, steps: u64, now: Duration) -> Duration {
        if self.quiet.steps != steps {
            self.quiet = Quiet { since: now, steps };
        }
        self.quiet.since
    }

    pub(super) fn count_idle_step(&mut self) {
        self.quiet.steps += 1;
    }
}

impl Run {
    pub(super) fn guests(&mut self) -> &mut Guests {
        self.tokio.as_mut().expect("the run is hosted by tokio")
    }

    /// The tokio task whose code is running, if one is.
    pub(in crate::executor) fn calling_guest(&mut self) -> Option<TaskId> {
        let id = self.guests().is_in_turn.then(task::try_id)??;
        Some(self.adopt(id, self.rules.site))
    }

    /// Tells the run which of tokio's tasks its shuffled `task` is.
    pub fn introduce_guest(&mut self, id: task::Id, task: TaskId) {
        self.guests().ids.insert(id, task);
    }

    fn adopt(&mut self, id: task::Id, site: Site) -> TaskId {
        if let Some(&known) = self.guests().ids.get(&id) {
            return known;
        }
        let key = LaneKey(u64::MAX).child(self.guests().ids.len() as u64);
        let adopted = self.add_idle_task(TaskKind::Unshuffled, key, site);
        self.guests().ids.insert(id, adopted);
        adopted
    }

    /// Makes a turn of tokio's queue ready.
    pub(super) fn queue_turn(&mut self) {
        let queue = match self.guests().queue {
            Some(queue) => queue,
            None => self.add_idle_task(TaskKind::Runtime, LaneKey(u64::MAX), self.rules.site),
        };
        self.guests().queue = Some(queue);
        self.queue_task(queue, Action::Tokio);
    }

    pub(super) fn note_unshuffled_turn(&mut self) {
        self.guests().may_have_work = true;
        // With the hooks, each task's poll is a step in its own lane.
        if !cfg!(tokio_unstable) {
            self.notices().unshuffled_tasks = true;
            let lane = self.task(self.stepping.task).lane;
            self.add_to_order(lane);
        }
    }

    pub(super) fn awaits_unshuffled_poll(&mut self) -> bool {
        let task = self.task(self.stepping.task);
        let (kind, lane) = (task.kind, task.lane);
        kind == TaskKind::Unshuffled && self.lane(lane).state == LaneState::Open
    }

    /// Gives tokio's waker for the stepping task, which is ready for its poll.
    pub(super) fn lend_to_guest(&mut self, ours: Waker) -> Option<Waker> {
        let task = self.stepping.task;
        let guests = self.guests();
        guests.lent = Some(ours);
        guests.shuffled.get(&task)?.clone()
    }

    pub(super) fn end_lending(&mut self) -> Poll<()> {
        self.guests().lent = None;
        if self.task(self.stepping.task).is_done { Poll::Ready(()) } else { Poll::Pending }
    }

    pub(in crate::executor) fn describe_unknown_guests(&self) -> Option<String> {
        let count = self.tokio.as_ref()?.unshuffled() as u64;
        (count > 0 && !cfg!(tokio_unstable)).then(|| {
            format!("{} from `tokio::spawn` had not finished either", counted(count, "task"))
        })
    }
}

/// Our half of a task from `spawn_tokio`.
#[derive(Debug)]
pub(crate) struct Guest {
    run: RunId,
    task: TaskId,
}

impl Guest {
    /// `None` unless tokio hosts the run.
    pub fn new(site: Site) -> Option<Self> {
        with_run(|run| {
            run.tokio.as_ref()?;
            let task = run.add_task(TaskKind::Shuffled, None, site);
            run.guests().shuffled.insert(task, None);
            Some(Self { run: run.id, task })
        })?
    }

    pub fn task(&self) -> TaskId {
        self.task
    }

    /// Lets tokio's poll through only in this task's own step, and with our waker.
    pub fn poll<T>(
        &self,
        cx: &Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let lent = self.with_run(|run| {
            let is_its_step = run.stepping.task == self.task;
            let guests = run.guests();
            guests.shuffled.entry(self.task).or_default().get_or_insert_with(|| cx.waker().clone());
            guests.lent.take_if(|_| is_its_step)
        });
        let Some(waker) = lent.flatten() else { return Poll::Pending };
        budget::ration(self.task);
        let outcome = poll(&mut Context::from_waker(&waker));
        forgive_tokio_task(task::try_id());
        outcome
    }

    fn with_run<T>(&self, work: impl FnOnce(&mut Run) -> T) -> Option<T> {
        with_run(|run| (run.id == self.run && run.tokio.is_some()).then(|| work(run)))?
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        let tokio_waker = self.with_run(|run| {
            run.finish_task(self.task);
            run.guests().shuffled.remove(&self.task)
        });
        drop(tokio_waker);
    }
}

/// Gives one of tokio's own tasks a step in its own lane, and a budget.
#[cfg(tokio_unstable)]
pub(super) fn before_poll(meta: &tokio::runtime::TaskMeta<'_>) {
    let guest = with_run(|run| {
        run.tokio.as_ref().filter(|guests| guests.sentinel != meta.id())?;
        let (id, steps) = (run.adopt(meta.id(), meta.spawned_at()), run.result.steps);
        let task = run.task(id);
        (task.kind == TaskKind::Unshuffled).then_some(())?;
        let action = if task.last_poll == 0 { Action::Start } else { Action::Wake };
        let (lane, site) = (task.lane, task.site);
        task.last_poll = steps;
        if run.lane(lane).state == LaneState::Free {
            (run.lane(lane).action, run.lane(lane).site) = (action, site);
            run.note_inline_step(lane);
        }
        Some(id)
    });
    if let Some(task) = guest.flatten() {
        budget::ration(task);
    }
}

#[cfg(tokio_unstable)]
pub(super) fn terminated(meta: &tokio::runtime::TaskMeta<'_>) {
    with_run(|run| {
        let task = *run.tokio.as_ref()?.ids.get(&meta.id())?;
        run.finish_task(task);
        Some(())
    });
}
