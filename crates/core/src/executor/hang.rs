//! Describes a run that cannot go on, or that will not end.

use std::collections::BTreeSet;

use super::{
    await_tracer::AwaitTracer,
    callbacks::Callbacks,
    config::RunKind,
    ids::TaskId,
    lanes::{Lane, LaneState, Lanes},
    tasks::{Task, TaskKind, Tasks},
};
use crate::model::{Action, FailureKind, Fault, Map, Place, counted};

/// Kinds of task listed in a message. Tasks that are described alike count as one kind.
const MAX_LISTED: usize = 20;
/// How many tasks have their awaits looked up.
const MAX_TRACED: usize = 200;

const NO_THREAD: &str = "is ready, but its runtime has no thread that is free to poll it";

pub(super) struct RunView<'a> {
    pub tasks: &'a Tasks,
    pub lanes: &'a Lanes,
    pub callbacks: &'a Callbacks,
    pub tracer: Option<&'a AwaitTracer>,
    /// The host's sentence on those of its tasks that are not in `tasks`.
    pub unlisted_tasks: Option<String>,
    pub has_body_returned: bool,
    pub kind: RunKind,
}

/// What the lanes of one task wait for. Gates clone no waker, so the tracer does not see these.
#[derive(Default)]
struct AtGates {
    sentences: BTreeSet<String>,
    /// The wrappers that wait for what they wrap.
    wrappers: BTreeSet<Place>,
    /// Whether the task's thread is blocked, so that the wakers that it has given away say nothing.
    is_blocked: bool,
}

/// Tasks that were spawned at one line and wait in the same way.
#[derive(PartialEq, Eq)]
struct Description {
    kind: &'static str,
    origin: Place,
    waits: Vec<String>,
}

impl RunView<'_> {
    pub fn deadlock(&self) -> Fault {
        let stuck = self.tasks_that(|_| true);
        let message = format!("nothing can run, and these are stuck:{}", self.describe(&stuck));
        let mut fault = self.hang(FailureKind::Deadlock, &stuck, message);
        fault.notes.extend(
            (self.callbacks.uncalled()).map(|place| {
                format!("the `must_call` callback made at {place} has not been called")
            }),
        );
        fault.notes.extend(self.callbacks.describe_never_invoked());
        fault.notes.extend(self.unlisted_tasks.clone());
        let advice = "a wait for real I/O or a real timer looks like this too, and must be mocked";
        fault.notes.extend((self.kind == RunKind::Library).then(|| advice.to_owned()));
        fault
    }

    /// Describes a run that reached its step limit. `steps` is more than `limit` if the run had
    /// overtime.
    pub fn step_limit(&self, limit: u64, steps: u64) -> Fault {
        let advice = match self.kind == RunKind::Process {
            true => "a task may be spinning, or the test may be stuck while a timer keeps ticking",
            false => "if it needs more steps, raise the limit with `Harness::max_steps`",
        };
        if let Some(mut fault) = self.callbacks.never_called().filter(|_| self.has_body_returned) {
            let note = format!("the run waited for it up to the limit of {limit} steps: {advice}");
            fault.notes.push(note);
            return fault;
        }
        let is_spinning =
            |task: &Task| task.last_poll > steps - limit.div_ceil(10) || task.queued.is_some();
        let spinning = self.tasks_that(is_spinning);
        let stuck = self.tasks_that(|task| !is_spinning(task));
        let mut message = format!("the run did not end within {}", counted(limit, "step"));
        if !spinning.is_empty() {
            message += &format!("\nspinning:{}", self.describe_spinning(&spinning));
        }
        message.extend(self.unlisted_tasks.iter().map(|sentence| format!("\n{sentence}")));
        if !stuck.is_empty() {
            message += &format!("\nstuck meanwhile:{}", self.describe(&stuck));
        }
        message += &format!("\n{advice}");
        // Which short-lived tasks are there at the end is chance, so they do not identify the bug.
        self.hang(FailureKind::StepLimit, &self.tasks_that(|task| task.born <= limit / 2), message)
    }

    fn tasks_that(&self, is_wanted: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        let unlisted =
            [TaskKind::HostQueue, TaskKind::Connection, TaskKind::Unshuffled { is_tracked: false }];
        let listed = self.tasks.live().filter(|(_, task)| !unlisted.contains(&task.kind));
        listed.filter(|(_, task)| is_wanted(task)).map(|(id, _)| id).collect()
    }

    fn hang(&self, kind: FailureKind, tasks: &[TaskId], message: String) -> Fault {
        let tasks = || tasks.iter().map(|&id| &self.tasks[id]);
        let mut fault = Fault::at(kind, tasks().map(|task| task.site.into()), message);
        let is_async = |lane: &Lane| self.tasks[lane.owner].kind != TaskKind::Thread;
        fault.has_blocked_poll = self.lanes.iter().any(|lane| lane.is_blocked() && is_async(lane));
        fault.last_polls = tasks().map(|task| task.last_poll).take(MAX_TRACED).collect();
        fault
    }

    fn describe_spinning(&self, tasks: &[TaskId]) -> String {
        self.list(tasks, |id, task| {
            let at = self.lanes[self.lanes.last_of(id)].site;
            (at != task.site).then(|| format!("last at {}", Place::from(at))).into_iter().collect()
        })
    }

    fn describe(&self, tasks: &[TaskId]) -> String {
        let mut at_gates = self.waits_at_gates();
        self.list(tasks, |id, task| {
            let AtGates { mut sentences, mut wrappers, is_blocked } =
                at_gates.remove(&id).unwrap_or_default();
            if let Some(tracer) = self.tracer.filter(|_| !task.kind.is_unshuffled() && !is_blocked)
            {
                let mut awaits = tracer.latest_awaits(id);
                if awaits.is_empty() && sentences.is_empty() {
                    awaits.extend(tracer.earlier_await(id));
                }
                wrappers.retain(|place| awaits.iter().all(|wait| !wait.chain.contains(place)));
                sentences.extend(awaits.iter().map(ToString::to_string));
            }
            sentences.extend(wrappers.iter().map(|at| format!("waits inside the wrapper at {at}")));
            let replaced = "a waker from an earlier poll was woken, but only the newest one counts";
            sentences.into_iter().chain(task.missed_a_wake.then(|| replaced.to_owned())).collect()
        })
    }

    fn waits_at_gates(&self) -> Map<TaskId, AtGates> {
        let mut waits = Map::<TaskId, AtGates>::default();
        for lane in self.lanes.iter() {
            let (waits, place) = (waits.entry(lane.owner).or_default(), Place::from(lane.site));
            let is_gate = !matches!(lane.action, Action::Start | Action::Wake | Action::Tokio);
            let wait = match lane.state {
                LaneState::Sleeping => "waits for a timer at",
                LaneState::Settling => "waits for the rest to settle at",
                LaneState::Open if is_gate => "was woken, but has stopped polling the future at",
                LaneState::Parked => {
                    waits.sentences.insert(NO_THREAD.to_owned());
                    continue;
                }
                _ if lane.is_blocked() => {
                    waits.is_blocked = true;
                    let blocked = self.tracer.map(|tracer| tracer.blocked_at(lane.key).to_string());
                    waits
                        .sentences
                        .insert(blocked.unwrap_or_else(|| "its thread is blocked".to_owned()));
                    continue;
                }

                LaneState::Waiting => {
                    waits.wrappers.insert(place);
                    continue;
                }
                _ => continue,
            };
            waits.sentences.insert(format!("{wait} {place}"));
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
            let task = &self.tasks[id];
            let kind = match task.kind {
                TaskKind::Body => "body",
                TaskKind::Callback => "callback",
                TaskKind::Thread => "thread",
                _ => "task",
            };
            let traced = self.tracer.and_then(|tracer| tracer.spawned_at(self.lanes.key_of(id)));
            let origin = traced.unwrap_or_else(|| task.site.into());
            let description = Description { kind, origin, waits: waits(id, task) };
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
