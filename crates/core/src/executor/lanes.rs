//! Lanes: the threads of control that strategies choose between.
//!
//! A lane holds one thing at a time: a gate, or its task's wake-up. Whatever needs a lane takes the
//! one that its task stepped last, if that is free. So a chain of wraps stays in one lane, and
//! wraps that are pending together, as under `join!`, get a lane each.

use std::{mem, ops::Index, task::Waker};

use super::ids::{TaskId, WakerId};
use crate::{
    model::{Action, ChoiceKind, LaneId, LaneKey, Map, Position, Site, StepKey, mix},
    search::{Choice, Chooser, Event},
};

/// What a lane is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneState {
    /// Nothing holds the lane, so its task may claim it.
    Free,
    /// The lane is taken, and has nothing to wait for yet.
    Claimed,
    /// The lane waits for a timer.
    Sleeping,
    /// The lane waits until nothing else is ready.
    Settling,
    /// The lane waits for the strategy to choose it.
    Ready,
    /// The lane was chosen, but no thread is free to take its step.
    Parked,
    /// The lane was chosen, so its gate lets the next poll through.
    Open,
    /// The lane waits for the wrapped future to wake it.
    Waiting,
}

/// One thread of control. Anyone may read a lane, and only `Lanes` changes it.
pub struct Lane {
    /// The task that the lane belongs to.
    pub owner: TaskId,
    /// What the lane is waiting for.
    pub state: LaneState,
    /// The key of the lane's next step.
    pub key: StepKey,
    /// What the lane's next step will do.
    pub action: Action,
    /// The line at which the lane waits.
    pub site: Site,
    /// Where its task was spawned.
    pub origin: Site,
    /// What its gate was last polled with. `None` stands for the owner's own waker.
    pub waker: Option<Waker>,
    /// What the wrapped future is polled with.
    pub(super) inner_waker: Option<WakerId>,
    /// Counts the lane's sleeps, to tell its present timer or `settle` from those that it has
    /// withdrawn.
    pub(super) sleeps: u32,
    /// Whether this is the lane in which its task stepped last.
    is_last: bool,
    tasks_spawned: u32,
    lanes_forked: u32,
    next_spare: Option<LaneId>,
}

impl Lane {
    /// Whether its thread is blocked in the middle of its code.
    pub(super) fn is_blocked(&self) -> bool {
        self.state == LaneState::Waiting && self.action == Action::Resume
    }
}

/// The lanes of one task.
struct Owned {
    /// The lane that stepped last, which is the first to be claimed again.
    last: LaneId,
    /// The head of the list of the task's other free lanes.
    spare: Option<LaneId>,
}

struct Settler {
    lane: LaneId,
    /// Which of its lane's sleeps this is.
    sleep: u32,
}

impl Settler {
    fn is_waiting(&self, lanes: &[Lane]) -> bool {
        let lane = &lanes[self.lane.index()];
        (lane.state, lane.sleeps) == (LaneState::Settling, self.sleep)
    }
}

/// A hash of the sequence of lanes that have stepped.
#[derive(Default)]
struct OrderHash {
    hash: u64,
    last: LaneId,
}

impl OrderHash {
    fn count_step(&mut self, id: LaneId, lane: &mut Lane) {
        lane.key.progress = lane.key.progress.wrapping_add(1);
        // A round of tokio's may find nothing to run, so the host adds it to the order afterwards.
        if lane.action != Action::Tokio {
            self.add(id, lane.key);
        }
    }

    fn add(&mut self, id: LaneId, key: StepKey) {
        if mem::replace(&mut self.last, id) != id {
            // A lane's progress tells how long its earlier stretches were.
            self.hash = mix(self.hash, key.lane.0 ^ u64::from(key.progress));
        }
    }
}

#[derive(Default)]
pub struct Lanes {
    all: Vec<Lane>,
    by_task: Vec<Owned>,
    settlers: Vec<Settler>,
    /// Some of the settlers no longer wait. They stay until the next is released.
    has_withdrawn_settlers: bool,
    /// The lanes that wait for a thread. Some of them may have been freed since.
    parked: Vec<LaneId>,
    /// The user's names for the lanes' next steps, which only a recorded run keeps.
    labels: Map<LaneId, String>,
    chooser: Chooser,
    /// The task that is stepping, once it has spawned in this step.
    spawner: Option<TaskId>,
    stepping: TaskId,
    /// Events are ordered as on tokio's current-thread runtime.
    has_tokios_order: bool,
    ready: usize,
    order: OrderHash,
}

impl Index<LaneId> for Lanes {
    type Output = Lane;

    fn index(&self, id: LaneId) -> &Lane {
        &self.all[id.index()]
    }
}

impl Lanes {
    pub fn chooser(&mut self) -> &mut Chooser {
        &mut self.chooser
    }

    /// Goes off the record or comes back, with the lanes that are ready.
    pub(super) fn set_off_record(&mut self, is_off: bool) {
        if is_off != self.is_off_record() {
            let mut ready = Vec::from_iter((0..self.all.len() as u32).map(LaneId));
            ready.retain(|&id| self[id].state == LaneState::Ready);
            ready.iter().for_each(|&id| self.withdraw(id, LaneState::Ready));
            self.chooser.set_off_record(is_off);
            ready.into_iter().for_each(|id| self.make_ready(id));
        }
    }

    pub(super) fn is_off_record(&self) -> bool {
        self.chooser.is_off_record()
    }

    /// Where the last choice came up, other than one between lanes.
    pub(super) fn last_position(&self) -> Option<Position> {
        self.chooser.last_position()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Lane> {
        self.all.iter()
    }

    /// Forgets the run, and gives the hash of its order.
    pub(super) fn reset(&mut self) -> u64 {
        self.all.clear();
        self.by_task.clear();
        self.settlers.clear();
        self.parked.clear();
        self.labels.clear();
        (self.spawner, self.has_tokios_order, self.ready) = Default::default();
        mem::take(&mut self.order).hash
    }

    #[inline(always)]
    pub(super) fn add(&mut self, owner: TaskId, key: LaneKey, origin: Site) -> LaneId {
        let id = LaneId(self.all.len() as u32);
        let is_first = owner.index() == self.by_task.len();
        self.all.push(Lane {
            owner,
            state: LaneState::Free,
            key: StepKey { lane: key, progress: 0 },
            action: Action::Start,
            site: origin,
            origin,
            waker: None,
            inner_waker: None,
            sleeps: 0,
            is_last: is_first,
            tasks_spawned: 0,
            lanes_forked: 0,
            next_spare: None,
        });
        if is_first {
            self.by_task.push(Owned { last: id, spare: None });
        }
        id
    }

    /// The lane that `owner` stepped last.
    pub fn last_of(&self, owner: TaskId) -> LaneId {
        self.by_task[owner.index()].last
    }

    /// The key of that lane.
    pub fn key_of(&self, owner: TaskId) -> LaneKey {
        self[self.last_of(owner)].key.lane
    }

    pub(super) fn last_if_free(&self, owner: TaskId) -> Option<LaneId> {
        Some(self.last_of(owner)).filter(|&last| self[last].state == LaneState::Free)
    }

    /// The key of the next task that `parent` spawns.
    pub(super) fn child_key(&mut self, parent: TaskId) -> LaneKey {
        let lane = self.lane(self.last_of(parent));
        lane.tasks_spawned = lane.tasks_spawned.wrapping_add(1);
        lane.key.lane.child(lane.tasks_spawned.into())
    }

    pub(super) fn note_spawn_by(&mut self, stepping: TaskId) {
        self.spawner = Some(stepping);
    }

    #[inline(always)]
    pub(super) fn claim(&mut self, owner: TaskId) -> LaneId {
        let Some(last) = self.last_if_free(owner) else { return self.claim_other(owner) };
        self.lane(last).state = LaneState::Claimed;
        last
    }

    /// Claims a lane other than the one that `owner` stepped last.
    pub(super) fn claim_other(&mut self, owner: TaskId) -> LaneId {
        let id = if let Some(spare) = self.by_task[owner.index()].spare {
            self.by_task[owner.index()].spare = self[spare].next_spare;
            spare
        } else {
            let parent = self.lane(self.last_of(owner));
            parent.lanes_forked += 1;
            // Forks are counted apart from spawns, so that they do not rename the tasks.
            let key = parent.key.lane.child(u64::from(parent.lanes_forked) << 32);
            let origin = parent.origin;
            self.add(owner, key, origin)
        };
        self.lane(id).state = LaneState::Claimed;
        id
    }

    /// Frees a lane. The caller must take the lane's waker out, if it can have one.
    #[inline(always)]
    pub fn free(&mut self, id: LaneId) {
        let lane = self.lane(id);
        lane.inner_waker = None;
        let (old, is_last) = (mem::replace(&mut lane.state, LaneState::Free), lane.is_last);
        if old != LaneState::Open || !is_last {
            self.withdraw_and_keep_spare(id, old);
        }
    }

    #[inline(never)]
    fn withdraw_and_keep_spare(&mut self, id: LaneId, old: LaneState) {
        self.withdraw(id, old);
        if !self[id].is_last {
            self.add_spare(id);
        }
    }

    /// Says what the lane's next step will do.
    pub fn describe(&mut self, id: LaneId, action: Action, site: Site) {
        let lane = self.lane(id);
        (lane.action, lane.site) = (action, site);
    }

    pub(super) fn set_label(&mut self, id: LaneId, label: Option<String>) {
        match label {
            Some(label) => self.labels.insert(id, label),
            None => self.labels.remove(&id),
        };
    }

    pub(super) fn label(&self, id: LaneId) -> Option<&String> {
        self.labels.get(&id)
    }

    pub(super) fn swap_waker(&mut self, id: LaneId, waker: Option<Waker>) -> Option<Waker> {
        mem::replace(&mut self.lane(id).waker, waker)
    }

    pub(super) fn make_ready(&mut self, id: LaneId) {
        let lane = &mut self.all[id.index()];
        lane.state = LaneState::Ready;
        self.ready += 1;
        self.chooser.ready(|| Event {
            lane: id,
            key: lane.key,
            action: lane.action,
            site: lane.site,
            origin: lane.origin,
            follows_spawn: self.spawner == Some(lane.owner),
            gives_way: self.has_tokios_order
                && (matches!(lane.action, Action::Send | Action::Cancel)
                    || [self.stepping, TaskId::BODY].contains(&lane.owner)),
        });
    }

    pub fn has_ready(&self) -> bool {
        self.ready > 0
    }

    pub fn ready_count(&self) -> usize {
        self.ready
    }

    /// Has the plain order put the body, and a task that has woken itself, after the others, as
    /// tokio does. A request to a server, which is slower than any poll, comes after them too, and so
    /// does the drop of a future.
    pub fn order_as_tokio_does(&mut self) {
        (self.has_tokios_order, self.stepping) = (true, TaskId::BODY);
    }

    #[cold]
    pub(super) fn park(&mut self, id: LaneId) {
        self.lane(id).state = LaneState::Parked;
        self.ready -= 1;
        self.parked.push(id);
    }

    /// Makes each parked lane ready again, if `has_thread` is now true for it.
    pub fn unpark(&mut self, has_thread: impl Fn(&Lane) -> bool) {
        let mut parked = mem::take(&mut self.parked);
        parked.retain(|&id| {
            if self[id].state == LaneState::Parked && has_thread(&self[id]) {
                self.make_ready(id);
            }
            self[id].state == LaneState::Parked
        });
        self.parked = parked;
    }

    pub(super) fn sleep(&mut self, id: LaneId) {
        let lane = self.lane(id);
        (lane.state, lane.sleeps) = (LaneState::Sleeping, lane.sleeps.wrapping_add(1));
    }

    pub(super) fn settle(&mut self, id: LaneId) {
        self.sleep(id);
        self.lane(id).state = LaneState::Settling;
        self.settlers.push(Settler { lane: id, sleep: self[id].sleeps });
    }

    /// Readies a lane that sleeps or settles, before its time.
    pub(super) fn wake_early(&mut self, id: LaneId) {
        self.withdraw(id, self[id].state);
        self.make_ready(id);
    }

    /// Lets one waiting `settle` return, if there is one. The others wait for what that sets off.
    pub fn release_a_settler(&mut self) -> bool {
        if mem::take(&mut self.has_withdrawn_settlers) {
            self.settlers.retain(|settler| settler.is_waiting(&self.all));
        }
        let Some(&Settler { lane: first, .. }) = self.settlers.first() else { return false };
        let count = self.settlers.len() as u64;
        let chosen = self.choose(first, ChoiceKind::Settler, count, self[first].site);
        let lane = self.settlers.remove(chosen as usize).lane;
        self.make_ready(lane);
        true
    }

    /// Readies the settling lanes that `is_due` picks, although other lanes are still ready.
    pub fn release_settlers(&mut self, is_due: impl Fn(&Lane) -> bool) {
        for settler in mem::take(&mut self.settlers) {
            match settler.is_waiting(&self.all) && is_due(&self[settler.lane]) {
                true => self.make_ready(settler.lane),
                false => self.settlers.push(settler),
            }
        }
    }

    /// The future behind the lane's gate is about to be polled with `waker`.
    pub(super) fn wait_behind_gate(&mut self, id: LaneId, waker: WakerId) {
        let lane = self.lane(id);
        (lane.state, lane.inner_waker) = (LaneState::Waiting, Some(waker));
    }

    /// The future behind the lane's gate has finished.
    pub(super) fn stop_waiting(&mut self, id: LaneId) {
        let old = mem::replace(&mut self.lane(id).state, LaneState::Claimed);
        self.withdraw(id, old);
    }

    /// Moves a waiting gate to the lane `to`, and leaves `from` claimed.
    pub(super) fn move_waiting_gate(&mut self, from: LaneId, to: LaneId) {
        let lanes = self.all.get_disjoint_mut([from.index(), to.index()]);
        let [old, new] = lanes.expect("they are two lanes of this run");
        (old.state, new.state, new.site) = (LaneState::Claimed, LaneState::Waiting, old.site);
        mem::swap(&mut old.waker, &mut new.waker);
        new.inner_waker = old.inner_waker.take();
        let label = self.labels.remove(&from);
        self.set_label(to, label);
    }

    pub(super) fn open(&mut self, id: LaneId) {
        self.lane(id).state = LaneState::Open;
    }

    /// Makes a choice in a lane. The answer is in `0..options`.
    pub fn choose(&mut self, lane: LaneId, kind: ChoiceKind, options: u64, site: Site) -> u64 {
        let key = self[lane].key;
        let (rarity, context, object) = (Some(1), 0, 0);
        self.chooser.answer(&Choice { kind, options, rarity, context, object, lane, key, site })
    }

    #[inline(always)]
    pub(super) fn choose_next(&mut self) -> Option<LaneId> {
        self.chooser.next(|id| self.all[id.index()].state == LaneState::Ready)
    }

    /// Opens the lane that was chosen, counts its step, and makes it the one that its task stepped
    /// last.
    #[inline(always)]
    pub(super) fn begin_step(&mut self, id: LaneId) -> &Lane {
        if !self[id].is_last {
            self.make_last(id);
        }
        let lane = &mut self.all[id.index()];
        lane.state = LaneState::Open;
        self.order.count_step(id, lane);
        (self.spawner, self.stepping, self.ready) = (None, lane.owner, self.ready - 1);
        lane
    }

    fn make_last(&mut self, id: LaneId) {
        let last = mem::replace(&mut self.by_task[self.all[id.index()].owner.index()].last, id);
        (self.lane(last).is_last, self.lane(id).is_last) = (false, true);
        if self[last].state == LaneState::Free {
            self.add_spare(last);
        }
    }

    pub(super) fn count_step(&mut self, id: LaneId) {
        self.order.count_step(id, &mut self.all[id.index()]);
    }

    pub fn add_to_order(&mut self, id: LaneId) {
        self.order.add(id, self[id].key);
    }

    /// Sets the run's order apart by something that has happened inside one lane.
    pub fn vary_order(&mut self, word: u64) {
        self.order.hash = mix(self.order.hash, word);
    }

    /// Withdraws whatever the lane waited for, in the state that it has left.
    fn withdraw(&mut self, id: LaneId, old: LaneState) {
        match old {
            LaneState::Ready => {
                self.ready -= 1;
                self.chooser.withdraw(id);
            }
            LaneState::Settling => self.has_withdrawn_settlers = true,
            _ => {}
        }
    }

    fn add_spare(&mut self, id: LaneId) {
        let owner = self[id].owner;
        self.lane(id).next_spare = self.by_task[owner.index()].spare.replace(id);
    }

    fn lane(&mut self, id: LaneId) -> &mut Lane {
        &mut self.all[id.index()]
    }
}
