//! All that the engine knows of a run, beside the run itself.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{Run, RunKind, RunRequest, TaskId},
    model::{Briefing, Map},
    process::Account,
    search::Plan,
};

use super::{
    alarms::Alarms,
    clocks::Clocks,
    conditions::Conditions,
    drivers::Drivers,
    file_times::FileTimes,
    mailbox::Mailbox,
    outcome::Outlet,
    panics::Panics,
    peers::Peers,
    pools::ThreadId,
    roster::{Roster, Thread},
    survey::Survey,
    yields::Yields,
};

/// How a run has waited for what it does not control.
#[derive(Default)]
pub struct Idling {
    /// When the run found that nothing could run, if it has taken no step since.
    pub since: Option<Instant>,
    /// The real time that it has waited since its clock last moved.
    pub towards_next_timer: Duration,
    pub in_all: Duration,
    /// It has looked at its files and timers since its last step.
    pub has_looked: bool,
}

/// It travels with the turn, so it needs no lock.
pub struct World {
    /// The thread that holds the turn.
    pub holder: ThreadId,
    pub kind: RunKind,
    pub request: RunRequest,
    pub briefing: Arc<Briefing>,
    pub outlet: Arc<Outlet>,
    pub mailbox: Arc<Mailbox>,
    pub roster: Roster,
    /// The engine's own threads for chores, which are started as they are needed.
    pub helpers: Vec<ThreadId>,

    pub drivers: Drivers,
    pub clocks: Clocks,
    pub file_times: FileTimes,
    pub alarms: Alarms,
    pub conditions: Conditions,
    pub peers: Peers,
    pub panics: Panics,
    pub yields: Yields,
    pub survey: Survey,
    pub idling: Idling,
    pub account: Account,
    /// For how long each task has been held up.
    pub delays: Map<TaskId, Duration>,
    /// How often a thread has stood aside with nothing else to run, since any other wait ended.
    pub lone_asides: u32,
    /// The test's own future has returned, and its `block_on` waits only for callbacks.
    pub is_lingering: bool,
}

impl World {
    pub fn new(kind: RunKind, request: RunRequest, outlet: Arc<Outlet>) -> Self {
        Self {
            holder: ThreadId::BODY,
            kind,
            briefing: briefing_for(&request),
            clocks: Clocks::start(request.has_real_date || request.keeps_pace),
            request,
            outlet,
            mailbox: Arc::default(),
            roster: Roster::default(),
            helpers: Vec::new(),

            drivers: Drivers::default(),
            file_times: FileTimes::start(),
            alarms: Alarms::default(),
            conditions: Conditions::default(),
            peers: Peers::default(),
            panics: Panics::default(),
            yields: Yields::default(),
            survey: Survey::default(),
            idling: Idling::default(),
            account: Account::default(),
            delays: Map::default(),
            lone_asides: 0,
            is_lingering: false,
        }
    }

    pub fn this_thread(&mut self) -> &mut Thread {
        &mut self.roster[self.holder]
    }

    pub fn is_pilot(&self) -> bool {
        self.briefing.pilot.is_some()
    }

    /// The seed of the random bytes that the run's threads are given.
    pub fn entropy_seed(&self) -> u64 {
        self.request.seed ^ self.request.salt
    }

    /// Lets time pass while something can run. Paused clocks stay as they are.
    pub fn advance(&mut self, run: &mut Run, by: Duration) {
        let now = run.clock.now().saturating_add(by);
        run.clock.move_to(now, &mut run.lanes);
        if self.alarms.ring(now) {
            self.peers.note_news();
        }
    }

    /// Lets time pass because nothing else can happen. Paused clocks move too.
    pub fn skip(&mut self, run: &mut Run, by: Duration) {
        self.advance(run, by);
        self.drivers.skip(by, &self.roster);
    }
}

/// A schedule may stop a lane at places that no pilot has told this run of.
fn briefing_for(request: &RunRequest) -> Arc<Briefing> {
    let mut briefing = request.briefing.clone().unwrap_or_default();
    if let Some(Plan::Replay(choices)) = &request.recorded {
        for context in choices.forced.iter().filter_map(|forced| forced.stop_context()) {
            Arc::make_mut(&mut briefing).stop_points.entry(context).or_default();
        }
    }
    briefing
}
