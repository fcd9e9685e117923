//! Collects the stacks that are taken in a traced run, and gives them to its steps and choices.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    asks::{AskId, Asks},
    drops::{Drops, TaskEnding},
    ids::TaskId,
    waits::{Wait, Wrapper},
};
use crate::model::{
    Access, Act, Action, Arrival, Chain, LaneKey, Map, Position, Role, Route, Selection, Sent,
    Site, StepKey, Touch, Trace,
};
use crate::source::{Stack, UserFrames};

/// The most stacks that one poll takes for its waits, and the most for its touches.
const MAX_STACKS: usize = 100;
/// The polls that have more touches than that share this many further stacks.
const SPARE_STACKS: usize = 2_000;
/// Of one step's waits, the last few are kept.
const MAX_WAITS: usize = 4;

/// What the code that is running is about to do, or has just done.
#[derive(Clone, Copy, Debug)]
pub enum Here {
    /// The code touches memory that another task may share.
    Touch {
        /// The address of the memory.
        address: usize,
        /// Whether the code writes there.
        is_write: bool,
        /// Whether it may only be cloning or dropping an `Arc`.
        may_count_references: bool,
    },
    /// The code wakes or aborts this task.
    Ask(TaskId),
    /// The timeout from this line has fired.
    Timeout(Site),
    /// The code has found a connection closed or reset.
    Disconnect,
    /// The future of the stepping task is dropped.
    EndOfTask(TaskEnding),
    /// The code does something else that another task could notice.
    Act,
    /// The code has passed a place to stop, and is about to do such a thing.
    Gap,
    /// A branch of a `select!` has been polled, and waits.
    BranchWaits {
        /// The line of the `select!`.
        select: Site,
        /// The branch's number in the `select!`.
        index: usize,
    },
    /// A branch of a `select!` has won, and the others are about to be dropped.
    BranchWins {
        /// The line of the `select!`.
        select: Site,
        /// The branch's number in the `select!`.
        index: usize,
        /// The line of the branch.
        line: u32,
    },
    /// The code has just made a choice.
    Choice,
    /// The code has spawned the task with this first lane, at a line of another crate's.
    Spawn(LaneKey),
    /// The code's poll has been put off to this step.
    Postponed(StepKey),
}

enum Note {
    Wait(Arc<Wait>),
    Touch {
        access: Access,
        object: Option<usize>,
        stop: Option<Arrival>,
        may_count_references: bool,
        stack: Stack,
    },
    Act(Option<Arrival>, Stack),
    /// An act has gone without a stack.
    Unwatched,
    Selection {
        select: Site,
        line: u32,
    },
    Statement {
        sent: Sent,
        writer: Option<AskId>,
    },
}

/// A step's task, and the first ask that came too late to be the reason for the step.
#[derive(Clone, Copy)]
struct Beginning {
    task: TaskId,
    next_ask: AskId,
}

#[derive(Default)]
pub(super) struct Routes {
    /// The step that is under way, and its task.
    current: Option<(StepKey, TaskId)>,
    waits_left: usize,
    touches_left: usize,
    spare_stacks_taken: usize,
    /// The wait that each step goes on from.
    starts: Map<StepKey, Arc<Wait>>,
    notes: Map<StepKey, Vec<Note>>,
    /// The last wait since a branch of a `select!` was polled.
    last_wait: Option<Arc<Wait>>,
    /// Where the branches of each task's `select!`s wait, by their index.
    branches: Map<(TaskId, Site), BTreeMap<usize, Arc<Wait>>>,
    spawns: Map<LaneKey, Stack>,
    /// The stack of each choice, by the index of its departure.
    choices: Map<usize, Stack>,
    /// Numbers the addresses, which differ from run to run, in the order met.
    objects: Map<usize, usize>,
    /// For each fault, by the index of its departure, the last write of its connection's client.
    faults: Map<usize, AskId>,
    /// The step in which each connection to a server last sent a request.
    last_requests: Map<TaskId, StepKey>,
    asks: Asks,
    beginnings: Map<StepKey, Beginning>,
    drops: Drops,
}

impl Routes {
    pub fn begin_step(&mut self, key: StepKey, task: TaskId) {
        (self.current, self.last_wait) = (Some((key, task)), None);
        if self.beginnings.len() < Trace::LIMIT {
            self.beginnings.insert(key, Beginning { task, next_ask: self.asks.next_id() });
        }
    }

    pub fn begin_poll(&mut self, is_watched: bool) {
        self.waits_left = if is_watched { MAX_STACKS } else { 0 };
        self.touches_left = self.waits_left;
        self.current.filter(|_| !is_watched).inspect(|&(_, task)| self.drops.forget(task));
    }

    pub fn is_watching(&self) -> bool {
        self.waits_left > 0
    }

    pub fn is_step_of(&self, task: TaskId) -> bool {
        self.current.is_some_and(|(_, stepping)| stepping == task)
    }

    /// Takes the stack of a wait. Gives `None` in a poll that is not watched.
    pub fn note_wait(&mut self, wrapper: Option<Wrapper>) -> Option<Arc<Wait>> {
        self.waits_left = self.waits_left.checked_sub(1)?;
        let wait = Arc::new(Wait::here(wrapper));
        self.notes.entry(self.current?.0).or_default().push(Note::Wait(Arc::clone(&wait)));
        self.last_wait = Some(Arc::clone(&wait));
        Some(wait)
    }

    /// The same, for a future that gives its waker away.
    pub fn note_await(&mut self) -> Option<Arc<Wait>> {
        let (wait, (key, task)) = (self.note_wait(None)?, self.current?);
        self.drops.note_await(task, key, Arc::clone(&wait));
        Some(wait)
    }

    /// The stepping task gives work to `asked`, or else to a server.
    pub fn note_ask(&mut self, asked: Option<TaskId>) -> Option<AskId> {
        let (by, is_watched) = (self.current?.1, self.is_watching());
        Some(self.asks.add(by, asked, is_watched))
    }

    /// The stepping task wakes another, which gave its waker away at `wait`.
    pub fn note_wake(&mut self, task: TaskId, wait: Option<Arc<Wait>>) {
        self.note_touch(Access::Wake, None, None, false);
        self.note_ask(Some(task)).inspect(|_| self.asks.note_woken(wait));
    }

    pub fn note_statement(&mut self, sent: Sent, writer: Option<AskId>) {
        if let Some((key, task)) = self.current {
            self.last_requests.insert(task, key);
            self.notes.entry(key).or_default().push(Note::Statement { sent, writer });
        }
    }

    /// The last request of `connection` is in a deadlock.
    pub fn note_deadlock(&mut self, connection: TaskId) {
        let notes = self.last_requests.get(&connection).and_then(|key| self.notes.get_mut(key));
        for note in notes.into_iter().flatten() {
            if let Note::Statement { sent, .. } = note {
                sent.is_deadlocked = true;
            }
        }
    }

    /// Tells `note` of the step that is under way, if that is watched.
    pub fn note_for_drops(&mut self, note: impl FnOnce(&mut Drops, TaskId, StepKey)) {
        if let Some((key, task)) = self.current.filter(|_| self.is_watching()) {
            note(&mut self.drops, task, key);
        }
    }

    /// The step `key` will go on from here, and not from a gate that was given up before it.
    pub fn note_stop(&mut self, key: StepKey, wrapper: Option<Wrapper>) {
        match self.note_wait(wrapper) {
            Some(wait) => self.starts.insert(key, wait),
            None => self.starts.remove(&key),
        };
    }

    /// The step `key` follows the wake-up of a waker that was cloned at `wait`.
    pub fn note_woken(&mut self, key: StepKey, wait: Arc<Wait>) {
        if self.starts.get(&key).is_none_or(|stop| stop.wrapper.is_some()) {
            self.starts.insert(key, wait);
        }
    }

    /// `stop` is where the step could have been stopped just before this touch.
    pub fn note_touch(
        &mut self,
        access: Access,
        address: Option<usize>,
        stop: Option<Arrival>,
        may_count_references: bool,
    ) {
        self.note_with_stack(|objects, stack| {
            let next = objects.len();
            let object = address.map(|address| *objects.entry(address).or_insert(next));
            Note::Touch { access, object, stop, may_count_references, stack }
        });
    }

    pub fn note_act(&mut self, stop: Option<Arrival>) {
        self.note_with_stack(|_, stack| Note::Act(stop, stack));
    }

    fn note_with_stack(&mut self, note: impl FnOnce(&mut Map<usize, usize>, Stack) -> Note) {
        let Some((key, _)) = self.current else { return };
        if self.touches_left == 0 && self.is_watching() && self.spare_stacks_taken < SPARE_STACKS {
            (self.touches_left, self.spare_stacks_taken) = (1, self.spare_stacks_taken + 1);
        }
        let notes = self.notes.entry(key).or_default();
        if self.touches_left > 0 {
            self.touches_left -= 1;
            notes.push(note(&mut self.objects, Stack::here()));
        } else if !matches!(notes.last(), Some(Note::Unwatched)) {
            notes.push(Note::Unwatched);
        }
    }

    /// Where the step `key` will go on from.
    pub fn start_of(&self, key: StepKey) -> Option<Arc<Wait>> {
        self.starts.get(&key).cloned()
    }

    pub fn note_branch_waits(&mut self, select: Site, index: usize) {
        if let (Some((_, task)), Some(wait)) = (self.current, self.last_wait.take()) {
            self.branches.entry((task, select)).or_default().insert(index, wait);
        }
    }

    pub fn note_branch_wins(&mut self, select: Site, index: usize, line: u32) {
        let Some((key, task)) = self.current else { return };
        let mut waits = self.branches.remove(&(task, select)).unwrap_or_default();
        waits.remove(&index);
        if self.waits_left > 0 {
            self.drops.note_select(key, select, waits.into_values());
            self.notes.entry(key).or_default().push(Note::Selection { select, line });
        }
    }

    pub fn note_choice(&mut self, departure: usize) {
        if self.waits_left > 0 {
            self.choices.insert(departure, Stack::here());
        }
    }

    pub fn note_fault(&mut self, departure: usize, writer: AskId) {
        self.faults.insert(departure, writer);
    }

    /// The step `key` will go on from where the present one would have.
    pub fn carry_over_to(&mut self, key: StepKey) {
        let start = self.current.and_then(|(current, _)| self.start_of(current));
        self.starts.extend(start.map(|start| (key, start)));
    }

    pub fn note_spawn(&mut self, lane: LaneKey) {
        if self.waits_left > 0 && self.spawns.len() < MAX_STACKS {
            self.spawns.insert(lane, Stack::here());
        }
    }

    pub fn spawn_of(&self, lane: LaneKey, frames: &UserFrames) -> Option<Chain> {
        frames.chain(self.spawns.get(&lane)?)
    }

    pub fn add_to(&self, trace: &mut Trace, frames: &UserFrames) {
        let mut last_in_lane = Map::default();
        for step in &mut trace.steps {
            // A wrapper whose future has woken takes another step from where it was.
            let last = last_in_lane.remove(&step.lane).filter(|_| step.action == Action::Request);
            let fits =
                |wait: &&Arc<Wait>| wait.wrapper.as_ref().is_none_or(|at| at.place == step.place);
            let start = self.starts.get(&step.key).or(last).filter(fits);
            last_in_lane.extend(start.map(|start| (step.lane, start)));
            let from = start.and_then(|start| start.chain(frames));
            let is_plain = start.is_some_and(|start| start.wrapper.is_none());
            let spawned = self.spawn_of(step.key.lane, frames);
            let mut route = Route { from, spawned, ..self.route_of(step.key, frames) };
            let asker = || self.asker_of(step.key, frames);
            route.drops = self.drops.of_step(step.key, frames, asker);
            if route.statement.is_none() && !route.has_own_lines() {
                route.on_behalf_of = asker();
            }
            let own = route.on_behalf_of.iter().chain(route.from.iter().filter(|_| is_plain));
            if let Some(place) = own.flat_map(Chain::own_places).next() {
                step.place = place.clone();
            }
            step.route = route;
        }
        for (index, departure) in trace.departures.iter_mut().enumerate() {
            let Position { key, kind, .. } = departure.position;
            // Choices with these roles take effect where the lane's next step begins.
            let is_ahead = matches!(kind.role(), Role::AtOnce | Role::Delay | Role::Stall);
            let ahead = || self.starts.get(&key).filter(|_| is_ahead)?.chain(frames);
            let own = self.choices.get(&index).and_then(|stack| frames.chain(stack));
            departure.chain = own.or_else(ahead);
            if kind.is_network_fault() && !departure.chain.iter().any(Chain::has_own_lines) {
                // The fault came as a step ended, or in a task that works for another.
                let last_wait = || {
                    let step = trace.steps[..departure.steps_before].last()?;
                    step.route.waits.iter().rfind(|wait| wait.has_own_lines()).cloned()
                };
                let writer = self.faults.get(&index).and_then(|&ask| self.client_of(ask, frames));
                departure.chain = writer.or_else(last_wait).or(departure.chain.take());
            }
        }
    }

    /// The call of the user's behind a write, or else the one that set up the task that wrote.
    fn client_of(&self, write: AskId, frames: &UserFrames) -> Option<Chain> {
        let spawn = || {
            let task = self.asks.maker_of(write);
            let (key, _) = self.beginnings.iter().find(|(_, it)| it.task == task)?;
            self.spawn_of(key.lane, frames).filter(Chain::has_own_lines)
        };
        self.asks
            .behind(write, write..write, frames)
            .or_else(spawn)
            .map(Chain::without_dependencies)
    }

    /// The last call of the user's that gave work to the task of the step `key`.
    fn asker_of(&self, key: StepKey, frames: &UserFrames) -> Option<Chain> {
        let Beginning { task, next_ask } = *self.beginnings.get(&key)?;
        Some(self.asks.last_to(task, next_ask, frames)?.chain)
    }

    fn route_of(&self, key: StepKey, frames: &UserFrames) -> Route {
        let mut route = Route { acts: Some(Vec::new()), ..Route::default() };
        for note in self.notes.get(&key).into_iter().flatten() {
            match note {
                Note::Wait(wait) => {
                    let chain = wait.chain(frames);
                    route.waits.extend(chain.filter(|chain| !route.waits.contains(chain)));
                }
                &Note::Selection { select, line } => {
                    route.selections.push(Selection { select: select.into(), line });
                }
                Note::Statement { sent, writer } => {
                    route.statement = Some(sent.clone());
                    let asks_from = |key| {
                        self.beginnings.get(&key).map_or(self.asks.next_id(), |it| it.next_ask)
                    };
                    let next = StepKey { progress: key.progress + 1, ..key };
                    let replies = asks_from(key)..asks_from(next);
                    route.on_behalf_of = writer
                        .and_then(|ask| self.asks.behind(ask, replies, frames))
                        .map(Chain::without_dependencies);
                }
                &Note::Touch { access, object, stop, may_count_references, ref stack } => {
                    let Some(chain) = frames.chain(stack) else { continue };
                    route
                        .acts
                        .iter_mut()
                        .for_each(|it| it.push(Act { chain: chain.clone(), stop }));
                    // Every call into a pool clones or drops its handle, and that is not the race.
                    if may_count_references && chain.calls[0].dependency.is_some() {
                        continue;
                    }
                    let touch = Touch { access, object, is_contested: false, chain };
                    route.touches.extend(Some(touch).filter(|it| !route.touches.contains(it)));
                }
                &Note::Act(stop, ref stack) => {
                    let act = frames.chain(stack).map(|chain| Act { chain, stop });
                    route.acts.iter_mut().for_each(|acts| acts.extend(act.clone()));
                }
                Note::Unwatched => route.acts = None,
            }
        }
        route.waits.drain(..route.waits.len().saturating_sub(MAX_WAITS));
        route
    }
}
