//! The state of a run, and the operations that involve several of its parts.

use std::{mem, sync::Arc, time::Duration};

use super::{
    await_tracer::AwaitTracer,
    callbacks::{Callbacks, Calls},
    clock::Clock,
    config::{RunConfig, RunRequest, RunResult},
    data::TestData,
    drops::Drops,
    heartbeat::Heartbeat,
    here::Here,
    host::HostState,
    ids::{RunId, TaskId, Token, WakerId},
    lanes::{LaneState, Lanes},
    lulls::Lulls,
    neglect::FutureNews,
    stepping::Stepping,
    tasks::{Standstill, TaskFuture, TaskKind, Tasks},
    wakers::{Target, Wakers},
};
use crate::{
    model::{
        Access, Action, Arrival, Birth, ChoiceKind, Conditions, Exits, FailureKind, Fault, LaneId,
        LaneKey, Notices, Observed, Place, Position, Route, Site, Step, Trace,
    },
    search::{Choice, Lengths, TraceSink},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Body,
    /// The body has returned, at this step.
    Draining {
        since: u64,
    },
    Teardown,
}

/// All the state of one run. Code inside the run reaches it with [`with_run`](super::with_run).
pub struct Run {
    /// Tells this run from every other in the process.
    pub id: RunId,
    /// The settings that the run shares with the others of its test.
    pub config: RunConfig,
    /// The body and every task that has been spawned.
    pub tasks: Tasks,
    /// The threads of control that the strategy chooses between.
    pub lanes: Lanes,
    /// The virtual clock and its timers.
    pub clock: Clock,
    /// What each of the run's wakers stands for.
    pub wakers: Wakers,
    /// The callbacks that the run is still owed.
    pub callbacks: Callbacks,
    /// The step that is under way.
    pub stepping: Stepping,

    /// The test's random numbers and temporary folder.
    pub data: TestData,
    /// Shows the run's progress to the watchdog.
    pub heartbeat: Arc<Heartbeat>,
    /// The runtime that hosts the run, if that has a clock and tasks of its own.
    pub host: Option<&'static dyn HostState>,
    /// Where a wrap was last dropped with its reply undelivered.
    pub lost_reply: Option<Site>,
    /// Whether the host should leave its I/O driver out, as [`RunRequest::skips_io`] asks.
    pub skips_io: bool,
    pub(super) tracer: Option<Box<AwaitTracer>>,
    /// Holds the tracer while the run is off the record.
    pub(super) idle_tracer: Option<Box<AwaitTracer>>,
    pub(super) lulls: Lulls,
    /// Whether the run has been given a future to keep, which need not be `Send`.
    pub(super) has_futures: bool,
    pub(super) phase: Phase,
    /// Whether the run takes no more steps, although it may not have failed.
    pub(super) is_over: bool,
    /// The step at which to look at limits, failure and the clock again.
    pub(super) next_check: u64,
    pub(super) thread_wait: Duration,
    pub(super) result: RunResult,
    /// The harness itself was called under futures' `block_on`.
    pub(super) began_in_block_on: bool,
}

impl Run {
    pub(super) fn new(config: RunConfig, heartbeat: Arc<Heartbeat>) -> Self {
        Self {
            id: RunId::new_block(),
            config,
            tasks: Tasks::default(),
            lanes: Lanes::default(),
            clock: Clock::default(),
            wakers: Wakers::new(),
            callbacks: Callbacks::default(),
            stepping: Stepping::default(),
            has_futures: false,
            data: TestData::default(),
            is_over: false,
            heartbeat,
            host: None,
            lost_reply: None,
            skips_io: false,
            tracer: None,
            idle_tracer: None,
            lulls: Lulls::default(),
            phase: Phase::Body,
            next_check: 0,
            thread_wait: Duration::ZERO,
            result: RunResult::default(),
            began_in_block_on: futures::executor::enter().is_err(),
        }
    }

    #[inline]
    pub(super) fn start(&mut self, request: &RunRequest, max_steps: u64, sink: Option<TraceSink>) {
        (self.id, self.phase, self.next_check) = (self.id.next(), Phase::Body, 0);
        (self.config.max_steps, self.thread_wait) = (max_steps, request.thread_wait);
        (self.data, self.is_over) = (TestData::new(request.seed), false);
        self.skips_io = request.skips_io;
        self.heartbeat.start(self.id, request);
        self.lanes.chooser().start(request.seed, self.config.search, max_steps);
        if let Some(plan) = &request.recorded {
            self.lanes.chooser().record(plan, max_steps, sink);
        }
        if let Some(steps) = &request.traced_polls {
            self.tracer = Some(Box::new(AwaitTracer::new(steps, self.config.site)));
        }
        let body = self.add_idle_task(TaskKind::Body, LaneKey::default(), self.config.site);
        self.queue_task(body, Action::Start);
    }

    /// Gives the result, and leaves nothing of this run behind.
    #[inline]
    pub(super) fn finish(&mut self, request: &RunRequest) -> RunResult {
        self.heartbeat.rest();
        let result = &mut self.result;
        result.notices.seeded_data |= mem::take(&mut self.data).was_drawn_on();
        if request.measures_lengths {
            result.lengths = Lengths::measure(self.lanes.iter().map(|lane| lane.key.progress));
        }
        result.trace = self.lanes.chooser().finish();
        if let Some(trace) = result.trace.as_mut().filter(|_| request.recorded.is_some()) {
            trace.births.extend(self.lanes.iter().take(Trace::LIMIT).map(|lane| Birth {
                lane: lane.key.lane,
                place: lane.origin.into(),
                is_thread: self.tasks[lane.owner].kind == TaskKind::Thread,
            }));
        }
        (result.order, result.time) = (self.lanes.reset(), self.clock.now());
        let tracer = self.tracer.take().or(self.idle_tracer.take());
        if let (Some(trace), Some(tracer)) = (&mut result.trace, tracer) {
            tracer.add_routes_to(trace);
        }

        self.wakers.retire();
        self.tasks.clear();
        self.clock.reset();
        self.lulls.clear();
        (self.callbacks, self.stepping, self.lost_reply, self.host) = Default::default();
        mem::take(&mut self.result)
    }

    /// How many steps the run has taken.
    pub fn steps(&self) -> u64 {
        self.result.steps
    }

    /// The virtual time since the run began, by the host's clock if there is one.
    pub fn now(&self) -> Duration {
        self.host.map_or(self.clock.now(), HostState::now)
    }

    /// The notices that the run's result will have.
    pub fn notices(&mut self) -> &mut Notices {
        &mut self.result.notices
    }

    /// What `sometimes` has been told in this run.
    pub fn conditions(&mut self) -> &mut Conditions {
        self.result.conditions.get_or_insert_default()
    }

    /// The ways out of `select!`s and timeouts that this run has come to.
    pub fn exits(&mut self) -> &mut Exits {
        self.result.exits.get_or_insert_default()
    }

    /// What the engine has seen in this run.
    pub fn observed(&mut self) -> &mut Observed {
        self.result.observed.get_or_insert_default()
    }

    /// Why the run has failed, if it has.
    pub fn fault(&mut self) -> Option<&mut Fault> {
        self.result.fault.as_deref_mut()
    }

    /// Ends the run after this step. The first failure stands: later ones follow from it.
    #[cold]
    pub fn fail(&mut self, mut fault: Fault) {
        let when = match self.phase {
            Phase::Body => None,
            Phase::Draining { .. } => Some("this happened after the body had returned"),
            Phase::Teardown => Some(
                "this happened after the body had returned, as the remaining tasks were dropped",
            ),
        };
        fault.notes.extend(when.map(str::to_owned));
        fault.notes.extend(self.lost_reply.map(Place::from).map(|place| {
            format!(
                "the `async_wrap` at {place} was dropped while it held a reply, which was lost, as \
                 a remote call's would be. If that call loses nothing when cancelled, add \
                 `.cancel_safe()`."
            )
        }));
        // A deadlock is found only once the clock has passed every timer.
        self.result.notices.failed_after_time_passed |=
            !self.clock.now().is_zero() && fault.key.kind != FailureKind::Deadlock;
        if !self.result.is_discarded {
            self.result.fault.get_or_insert(Box::new(fault));
        }
        self.next_check = 0;
    }

    /// The task whose code is running.
    pub fn caller(&mut self) -> TaskId {
        let Some(host) = self.host else { return self.stepping.task() };
        let kind = TaskKind::Unshuffled { is_tracked: false };
        let hosted = host.caller(&mut |key| self.add_idle_task(kind, key, self.config.site));
        hosted.unwrap_or(self.stepping.task())
    }

    /// Makes a choice in the caller's lane. The answer is in `0..options`.
    pub fn choose(&mut self, kind: ChoiceKind, options: u64, site: Site) -> u64 {
        let caller = self.caller();
        let answer = self.lanes.choose(self.lanes.last_of(caller), kind, options, site);
        self.note_calls(Here::Choice);
        answer
    }

    /// Whether the run's steps are neither explored nor traced for now.
    pub fn is_off_record(&self) -> bool {
        self.lanes.is_off_record()
    }

    /// Whether this is the repeat of a run in which backtraces are taken.
    pub fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }

    /// Takes the chain of calls that has led here, for the report. It does nothing except in the
    /// traced repeat of a run.
    pub fn note_calls(&mut self, here: Here) {
        let Some(tracer) = &self.tracer else { return };
        match here {
            Here::Touch { address, is_write, may_count_references } => {
                let access = if is_write { Access::Write } else { Access::Read };
                let stop = self.last_arrival();
                tracer.routes().note_touch(access, Some(address), stop, may_count_references);
            }
            Here::Ask(task) => _ = tracer.routes().note_ask(Some(task)),
            Here::Timeout(site) => {
                tracer.routes().note_for_drops(|it, task, key| it.note_timeout(task, key, site));
            }
            Here::Cancel(site) => {
                tracer.routes().note_for_drops(|it, task, key| it.note_cancel(task, key, site));
            }
            Here::Disconnect => tracer.routes().note_for_drops(Drops::note_disconnect),
            Here::EndOfTask(ending) => {
                tracer.routes().note_for_drops(|it, task, key| it.note_end(task, key, ending));
            }
            Here::Act => tracer.routes().note_act(None),
            Here::Gap => tracer.routes().note_act(self.last_arrival()),
            Here::BranchWaits { select, index } => {
                tracer.routes().note_branch_waits(select, index);
            }
            Here::BranchWins { select, index, line } => {
                tracer.routes().note_branch_wins(select, index, line);
            }
            Here::Postponed(next) => tracer.routes().carry_over_to(next),
            Here::Spawn(lane) => tracer.routes().note_spawn(lane),
            Here::Choice => {
                if let Some(departure) = self.lanes.chooser().last_departure() {
                    tracer.routes().note_choice(departure);
                }
            }
        }
    }

    /// The last place in this step at which it could have been stopped.
    fn last_arrival(&self) -> Option<Arrival> {
        let key = self.lanes[self.lanes.last_of(self.stepping.task())].key;
        let last = self.lanes.last_position().filter(|last| last.key == key);
        last.map(|Position { context, nth, .. }| Arrival { context, nth })
    }

    /// Follows the futures that could be left unpolled. It too does nothing in other runs.
    pub fn note_futures(&mut self, news: FutureNews) {
        if let Some(tracer) = &mut self.tracer {
            tracer.note_futures(news, self.stepping.lane());
        }
    }

    /// Makes a choice about a task, in its lane and at its line.
    pub fn choose_for(&mut self, task: TaskId, kind: ChoiceKind, options: u64) -> u64 {
        self.lanes.choose(self.lanes.last_of(task), kind, options, self.tasks[task].site)
    }

    /// Makes a choice about the task that is stepping, with a [`Choice::rarity`] and a context.
    pub fn choose_rarely(
        &mut self,
        kind: ChoiceKind,
        options: u64,
        rarity: Option<u64>,
        context: u64,
    ) -> u64 {
        self.answer(&Choice { rarity, context, ..self.choice_in_this_step(kind, options) })
    }

    /// Chooses whether the task that is stepping is stopped at `context`, before it touches
    /// `object`. Unless a stop `could_matter`, only a schedule makes one.
    pub fn chooses_stop(&mut self, context: u64, object: usize, could_matter: bool) -> bool {
        let (rarity, kind) = (could_matter.then_some(1), ChoiceKind::Preempt);
        self.answer(&Choice { rarity, context, object, ..self.choice_in_this_step(kind, 2) }) == 1
    }

    fn answer(&mut self, choice: &Choice) -> u64 {
        let answer = self.lanes.chooser().answer(choice);
        if answer != 0 {
            self.note_calls(Here::Choice);
        }
        answer
    }

    /// Has a choice between two ways go the one that is not plain, whatever the strategy.
    pub fn impose(&mut self, kind: ChoiceKind) {
        let choice = self.choice_in_this_step(kind, 2);
        self.lanes.chooser().impose(&choice, 1);
    }

    fn choice_in_this_step(&self, kind: ChoiceKind, options: u64) -> Choice {
        let task = self.stepping.task();
        let (lane, site) = (self.lanes.last_of(task), self.tasks[task].site);
        let key = self.lanes[lane].key;
        Choice { kind, options, rarity: None, context: 0, object: 0, lane, key, site }
    }

    /// Adds a child of the caller's, which is ready to start.
    #[inline]
    pub fn spawn(&mut self, kind: TaskKind, future: Option<TaskFuture>, site: Site) -> TaskId {
        let parent = self.caller();
        let key = self.lanes.child_key(parent);
        let id = self.add_idle_task(kind, key, site);
        self.has_futures |= future.is_some();
        self.tasks.put_future(id, future);
        self.queue_task(
            id,
            if kind == TaskKind::Callback { Action::Callback } else { Action::Start },
        );
        self.lanes.note_spawn_by(self.stepping.task());
        id
    }

    /// Adds a task whose first lane has `key`. The task takes no step until it is queued.
    #[inline(always)]
    pub fn add_idle_task(&mut self, kind: TaskKind, key: LaneKey, site: Site) -> TaskId {
        let id = self.tasks.next_id();
        self.lanes.add(id, key, site);
        self.tasks.add(kind, site, self.wakers.issue(Target::Task(id)), self.result.steps);
        id
    }

    /// Makes a task ready to take a step that does `action`, unless it is done or ready already.
    #[inline]
    pub fn queue_task(&mut self, id: TaskId, action: Action) {
        let task = &self.tasks[id];
        if !task.is_done && task.queued.is_none() {
            let lane = self.lanes.claim(id);
            self.lanes.describe(lane, action, task.site);
            self.tasks.queue(id, lane);
            self.lanes.make_ready(lane);
        }
    }

    /// The task is dropped in place of its next poll.
    pub fn abort(&mut self, id: TaskId) {
        self.tasks.abort(id);
        self.wake_task(id);
    }

    /// Marks a task as done, and frees the lane in which it was queued.
    #[inline]
    pub fn finish_task(&mut self, id: TaskId) {
        if let Some(lane) = self.tasks.dequeue(id) {
            self.lanes.free(lane);
        }
        if self.tasks.finish(id) && self.tasks[id].kind == TaskKind::Callback {
            self.callbacks.note_delivered();
        }
    }

    /// Wakes what `token` stands for. Gives false if the waker is another run's.
    #[inline]
    pub(super) fn wake(&mut self, token: Token) -> bool {
        let Some(waker) = self.wakers.find(token) else { return false };
        match self.wakers.target(waker) {
            Target::Task(task) => self.wake_task(task),
            Target::Lane(id) if self.lanes[id].inner_waker == Some(waker) => self.wake_gate(id),
            Target::Lane(id) => self.wake_task(self.lanes[id].owner),
            Target::Held(id) => {
                let lane = &self.lanes[id];
                let is_held = matches!(lane.state, LaneState::Waiting | LaneState::Sleeping);
                if is_held && lane.inner_waker == Some(waker) {
                    self.lanes.make_ready(id);
                }
            }
            Target::Nothing => {}
            Target::Dead(task) => self.tasks.note_missed_wake(task),
            Target::MustCall => {
                self.lanes.chooser().has_news = true;
                self.wake_task(TaskId::BODY);
            }
        }
        true
    }

    /// Wakes a task, as its own waker would.
    #[inline]
    pub fn wake_task(&mut self, id: TaskId) {
        if self.stepping.absorbs_wake(id) || self.tasks[id].kind.is_unshuffled() {
            return;
        }
        match self.tasks[id].standstill {
            Standstill::No => self.queue_task(id, Action::Wake),
            // Its lane is taken, and a second one would show the task as two.
            _ => _ = self.tasks.set_standstill(id, Standstill::SuspendedAndWoken),
        }
    }

    /// The future behind the lane's gate has woken.
    fn wake_gate(&mut self, id: LaneId) {
        let lane = &self.lanes[id];
        if lane.state == LaneState::Waiting && self.stepping.is_waking(lane.owner) {
            // A gate inside this one has just opened. A second delay would add no order.
            self.lanes.open(id);
            self.stepping.wake_next(self.lanes.swap_waker(id, None));
        } else if lane.state == LaneState::Waiting {
            self.lanes.describe(id, Action::Request, lane.site);
            self.lanes.make_ready(id);
        }
    }

    /// Chooses, for `strict_wakers`, between giving `old` back and killing it for a new waker.
    pub(super) fn maybe_replace_waker(&mut self, old: WakerId, id: LaneId, site: Site) -> WakerId {
        if self.lanes.choose(id, ChoiceKind::NewWaker, 2, site) == 0 {
            return old;
        }
        let target = self.wakers.retarget(old, Target::Dead(self.lanes[id].owner));
        self.wakers.issue(target)
    }

    pub(crate) fn add_must_call(&mut self, site: Site) -> Calls {
        let waker = self.wakers.issue(Target::MustCall);
        self.callbacks.add_must_call(site, self.wakers.token(waker))
    }

    /// Has `callback` called in a later step, which the run waits for.
    pub fn defer(&mut self, callback: impl FnOnce() + 'static, site: Site) {
        self.callbacks.note_deferred();
        self.spawn(TaskKind::Callback, Some(Box::pin(async move { callback() })), site);
    }

    /// Chooses whether a callback is called now. If so, that is a step in a lane of its own, as it
    /// would have been later.
    pub fn calls_back_at_once(&mut self, site: Site) -> bool {
        let at_once = self.choose(ChoiceKind::CallbackAtOnce, 2, site) == 1;
        if at_once {
            let caller = self.caller();
            let key = self.lanes.child_key(caller);
            let lane = self.lanes.add(caller, key, site);
            self.lanes.describe(lane, Action::Callback, site);
            self.note_step(lane, true);
        }
        at_once
    }

    /// Counts a step of the lane `id`. An inline step goes ahead within the present one.
    pub fn note_step(&mut self, id: LaneId, is_inline: bool) {
        if self.lanes.chooser().is_recording() {
            self.record_step(id, is_inline);
        }
        self.lanes.count_step(id);
    }

    #[cold]
    pub(super) fn record_step(&mut self, id: LaneId, is_inline: bool) {
        let lane = &self.lanes[id];
        let (key, action, place) = (lane.key, lane.action, lane.site.into());
        if let Some(tracer) = &mut self.tracer {
            tracer.begin_step(lane.owner, key, action, is_inline);
        }
        let is_wrapped = matches!(action, Action::Request | Action::Reply);
        let label = self.lanes.label(id).filter(|_| is_wrapped).cloned();
        let (time, route) = (self.clock.now(), Route::default());
        let is_thread = self.tasks[lane.owner].kind == TaskKind::Thread;
        let step = Step { lane: id, key, action, place, label, time, is_inline, is_thread, route };
        self.lanes.chooser().step(id, key, || step);
    }
}
