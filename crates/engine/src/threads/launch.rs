//! Begins a run, on a thread that is to be its body.

use std::sync::{Arc, Mutex, OnceLock};

use interleavings_core::{
    executor::{Handover, RunConfig, RunRequest, TaskId},
    search::TraceSink,
    sync::lock,
};

use super::{
    ending::end_run,
    life::Newcomer,
    mode::Mode,
    outcome::{Outcome, Outlet},
    pools::ThreadId,
    roster::Post,
    scheduler::next_duty,
    stops::begin_reporting_atomics,
    turn::{Turn, enter, with_world},
    world::World,
};

/// The run that waits for the first thread to build a runtime.
static WAITING: OnceLock<Arc<Launch>> = OnceLock::new();

/// A run that is ready to begin.
pub struct Launch {
    turn: Mutex<Option<Turn>>,
    outlet: Arc<Outlet>,
}

impl Launch {
    /// The run shows its trace to `sink` as that is made.
    pub fn new(config: RunConfig, request: RunRequest, sink: Option<TraceSink>) -> Self {
        begin_reporting_atomics();
        let outlet = Arc::<Outlet>::default();
        let run = Handover::begin(config, &request, sink);
        let mut world = Box::new(World::new(config.kind, request, Arc::clone(&outlet)));
        world
            .roster
            .add_thread(Post { pool: None, root: Some(TaskId::BODY) }, world.entropy_seed());
        Self { turn: Mutex::new(Some(Turn { run, world })), outlet }
    }

    /// Has the thread that ends the run call `listener`, before any other thread goes on.
    pub fn deliver_to(&self, listener: fn(&mut Outcome)) {
        self.outlet.listener.get_or_init(|| listener);
    }

    /// Makes this thread the body, and takes the run's first step. False if it has a body already.
    pub fn begin_here(&self) -> bool {
        let Some(turn) = Mode::Engine.during(|| lock(&self.turn).take()) else { return false };
        let body = Newcomer::of(ThreadId::BODY, &turn.world, 0);
        turn.accept();
        let duty = Mode::Engine.during(|| {
            with_world(|run, world| {
                (run.notices().seeded_data, run.notices().has_engine) = (true, true);
                run.notices().unstoppable_tasks = world.briefing.keeps_tasks_at_home;
                run.lanes.order_as_tokio_does();
            });
            next_duty()
        });
        body.begin(duty);
        true
    }

    /// Has the run wait for a call of [`Self::begin_if_waiting`].
    pub fn await_body(self: Arc<Self>) {
        WAITING.get_or_init(|| self);
    }

    /// Makes this thread the body of the run that waits for one, until the thread ends.
    pub fn begin_if_waiting() {
        struct EndsRun;
        impl Drop for EndsRun {
            fn drop(&mut self) {
                enter(end_run);
            }
        }
        thread_local!(static ENDS_RUN: EndsRun = const { EndsRun });
        if WAITING.get().is_some_and(|launch| launch.begin_here()) {
            ENDS_RUN.with(|_| ());
        }
    }

    /// Makes the whole run on this thread. It never returns if the run ends up frozen.
    pub fn run_body(&self, body: impl FnOnce()) {
        self.begin_here();
        Mode::User.during(body);
        enter(end_run);
    }

    /// Waits, on another thread, for the run to end. Now and then it tells `progress` of the steps.
    pub fn wait(&self, progress: impl FnMut(u64)) -> Outcome {
        Mode::Engine.during(|| self.outlet.wait(progress))
    }
}
