//! Describes a run that cannot go on, or that will not end.

use super::{Run, TaskId, TaskKind, lanes::LaneState, run::Phase, tasks::Task};
use crate::model::{Action, FailureKind, Fault, Map, Place, counted};

/// Kinds of task listed in a message. Tasks that are described alike count as one kind.
const MAX_LISTED: usize = 20;
/// How many tasks have their awaits looked up.
const MAX_PROBED: usize = 200;

/// Tasks that were spawned at one line and wait in the same way.
#[derive(PartialEq, Eq, Hash)]
struct Description {
    kind: &'static str,
    origin: Place,
    waits: Vec<String>,
}

impl Run {
    pub(super) fn fail_if_deadlocked(&mut self) {
        if self.phase != Phase::Body {
            return;
        }
        self.heartbeat.rest();
        let stuck: Vec<_> = self.listed_tasks().map(|(id, _)| id).collect();
        let message = format!("nothing can run, and these are stuck:{}", self.describe(&stuck));
        let mut fault = self.hang(FailureKind::Deadlock, &stuck, message);
        fault.notes.extend(self.callbacks.uncalled_site().map(|site| {
            format!("the `must_call` callback made at {} has not been called", Place::from(site))
        }));
        fault.notes.extend(self.callbacks.describe_never_invoked());
        #[cfg(feature = "tokio")]
        fault.notes.extend(self.describe_unknown_guests());
        let advice = "a wait for real I/O or a real timer looks like this too, and must be mocked";
        fault.notes.push(advice.to_owned());
        self.fail(fault);
    }

    #[cold]
    pub(super) fn fail_at_step_limit(&mut self) {
        let limit = self.config.max_steps;
        let advice = "if it needs more steps, raise the limit with `Harness::max_steps`";
        if let Some(site) = self.callbacks.uncalled_site().filter(|_| self.phase != Phase::Body) {
            let note = format!("the run waited for it up to the limit of {limit} steps: {advice}");
            return self.fail_never_called(site, Some(note));
        }
        self.heartbeat.rest();
        let is_spinning =
            |task: &Task| task.last_poll > limit - limit.div_ceil(10) || task.queued.is_some();
        let ids = |wanted: &dyn Fn(&Task) -> bool| -> Vec<_> {
            self.listed_tasks().filter(|(_, task)| wanted(task)).map(|(id, _)| id).collect()
        };
        let (spinning, stuck) = (ids(&is_spinning), ids(&|task| !is_spinning(task)));
        let mut message = format!("the run did not end within {}", counted(limit, "step"));
        if !spinning.is_empty() {
            message += &format!("\nspinning:{}", self.describe_spinning(&spinning));
        }
        #[cfg(feature = "tokio")]
        message.extend(self.describe_unknown_guests().map(|guests| format!("\n{guests}")));
        if !stuck.is_empty() {
            message += &format!("\nstuck meanwhile:{}", self.describe(&stuck));
        }
        message += &format!("\n{advice}");
        // Which short-lived tasks are there at the end is chance, so they do not identify the bug.
        let fault =
            self.hang(FailureKind::StepLimit, &ids(&|task| task.born <= limit / 2), message);
        self.fail(fault);
    }

    /// Without `tokio_unstable`, we never learn that one of tokio's own tasks has ended.
    fn listed_tasks(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        self.live_tasks()
            .filter(|(_, task)| cfg!(tokio_unstable) || task.kind != TaskKind::Unshuffled)
    }

    fn hang(&self, kind: FailureKind, tasks: &[TaskId], message: String) -> Fault {
        let tasks = || tasks.iter().map(|id| &self.tasks[id.0 as usize]);
        let mut fault = Fault::at(kind, tasks().map(|task| task.site.into()), message);
        fault.last_polls = tasks().map(|task| task.last_poll).take(MAX_PROBED).collect();
        fault
    }

    fn describe_spinning(&self, tasks: &[TaskId]) -> String {
        self.list(tasks, |_, task| {
            let at = self.lanes[task.lane.index()].site;
            (at != task.site).then(|| format!("last at {}", Place::from(at))).into_iter().collect()
        })
    }

    fn describe(&self, tasks: &[TaskId]) -> String {
        let mut gates = self.waits_at_gates();
        let mut wraps = Map::<TaskId, Vec<Place>>::default();
        for (task, site) in self.waiting_wraps() {
            wraps.entry(task).or_default().push(site.into());
        }
        self.list(tasks, |id, task| {
            let mut waits = gates.remove(&id).unwrap_or_default();
            if let Some(probe) = self.probe.as_ref().filter(|_| task.kind != TaskKind::Unshuffled) {
                waits.extend(probe.describe_waits(id));
                if waits.is_empty() {
                    waits.extend(probe.describe_earlier_wait(id));
                }
            }
            for wrap in wraps.remove(&id).unwrap_or_default() {
                let (in_chain, at_its_end) = (format!("{wrap},"), format!("{wrap}:"));
                if !waits.iter().any(|wait| wait.contains(&in_chain) || wait.contains(&at_its_end))
                {
                    waits.push(format!("waits inside the wrapper at {wrap}"));
                }
            }
            waits.sort();
            waits.dedup();
            let replaced = "a waker from an earlier poll was rung, but only the newest one counts";
            waits.extend(task.dead_waker_rang.then(|| replaced.to_owned()));
            waits
        })
    }

    /// Gates need no clone of a waker, so a probe does not see these waits.
    fn waits_at_gates(&self) -> Map<TaskId, Vec<String>> {
        let mut waits = Map::<TaskId, Vec<String>>::default();
        for lane in &self.lanes {
            let is_gate = !matches!(lane.action, Action::Start | Action::Wake | Action::Tokio);
            let wait = match lane.state {
                LaneState::Sleeping => "waits for a timer at",
                LaneState::Settling => "waits for the rest to settle at",
                LaneState::Open if is_gate => "was woken, but has stopped polling the future at",
                _ => continue,
            };
            waits.entry(lane.owner).or_default().push(format!("{wait} {}", Place::from(lane.site)));
        }
        waits
    }

    fn list(
        &self,
        tasks: &[TaskId],
        mut waits: impl FnMut(TaskId, &Task) -> Vec<String>,
    ) -> String {
        let mut groups = Vec::<(Description, u64)>::new();
        let mut unlisted = 0;
        for &id in tasks {
            let task = &self.tasks[id.0 as usize];
            let kind = match task.kind {
                TaskKind::Body => "body",
                TaskKind::Callback => "callback",
                _ => "task",
            };
            let description =
                Description { kind, origin: task.site.into(), waits: waits(id, task) };
            match groups.iter().position(|(listed, _)| *listed == description) {
                Some(group) => groups[group].1 += 1,
                None if groups.len() < MAX_LISTED => groups.push((description, 1)),
                None => unlisted += 1,
            }
        }
        let mut text = String::new();
        for (Description { kind, origin, waits }, count) in groups {
            text += &match kind {
                "body" => format!("\n  the body of the test at {origin}"),
                _ => format!("\n  {} spawned at {origin}", counted(count, kind)),
            };
            text.extend(waits.iter().map(|wait| format!("\n    {wait}")));
        }
        text.extend((unlisted > 0).then(|| format!("\n  and {}", counted(unlisted, "more task"))));
        text
    }
}
