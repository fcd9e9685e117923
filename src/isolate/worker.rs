//! Makes runs, one after another, at the level of isolation that was asked for.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use interleavings_core::{
    campaign::{self, Opened, WakeTimeout, Worker as _, finish_opening, plain_run},
    executor::{Executor, Heartbeat, RunKind, RunRequest, RunResult},
    model::{Briefing, Learned},
    search::{Aimer, Plan},
};

use super::{
    engine_run,
    process::{CallHistory, Client},
    spec::{Isolation, RunSpec, Unavailable},
    thread::{on_new_thread, run_on_unused_thread},
};

/// Under the engine, the search learns from this many uncounted runs, or from fewer if they would
/// come to more than this many steps and atomic operations.
const MOST_RUNS_LEARNED_FROM: u64 = 8;
const MOST_WORK_LEARNED_FROM: u64 = 400_000;

/// What the engine's runs are aimed by. A harness's seed must replay alone, so this does not change
/// once the counted runs have begun.
struct Aiming {
    briefing: Arc<Briefing>,
    aimer: Aimer,
}

#[derive(Clone, Copy)]
pub(crate) struct WorkerConfig<'a> {
    pub spec: RunSpec<'a>,
    pub history: &'a CallHistory,
    /// How many workers may start at once.
    pub jobs: usize,
    pub wake_timeout: WakeTimeout,
}

enum Backend<'a> {
    InProcess(Executor<'a>),
    Thread(RunSpec<'a>),
    /// The engine makes the runs in this process, each on new threads.
    Engine(RunSpec<'a>),
    Process(Client),
}

pub(crate) struct Worker<'a> {
    backend: Backend<'a>,
    heartbeat: &'a Arc<Heartbeat>,
    pub wake_timeout: WakeTimeout,
    /// Whether any of the worker's runs has used I/O, or `None` before the first.
    uses_io: Option<bool>,
    aiming: Option<Aiming>,
}

impl<'a> Worker<'a> {
    pub fn new(
        config: WorkerConfig<'a>,
        heartbeat: &'a Arc<Heartbeat>,
    ) -> Result<Self, Unavailable> {
        let WorkerConfig { spec, history, jobs, wake_timeout } = config;
        let has_engine = spec.config.kind == RunKind::Harness;
        let backend = match spec.isolation {
            Isolation::InProcess | Isolation::Thread if has_engine => Backend::Engine(spec),
            Isolation::InProcess => {
                Backend::InProcess(Executor::new(spec.body, spec.config, Arc::clone(heartbeat)))
            }
            Isolation::Thread => Backend::Thread(spec),
            Isolation::Process | Isolation::Sandbox => {
                Backend::Process(Client::start(spec, history, jobs)?)
            }
        };
        let mut worker = Self { backend, heartbeat, wake_timeout, uses_io: None, aiming: None };
        if has_engine {
            worker.aiming = Some(worker.learn_to_aim()?);
        }
        Ok(worker)
    }

    fn learn_to_aim(&mut self) -> Result<Aiming, Unavailable> {
        let plain = self.try_run(plain_run())?;
        let Opened { mut briefing, mut aimer, plain } =
            finish_opening(plain, |it| self.try_run(it))?;
        let work = plain.steps + plain.survey().map_or(0, |survey| survey.operations);
        let has_choices = plain.observed.is_some_and(|observed| observed.has_choices);
        let runs = MOST_RUNS_LEARNED_FROM.min(MOST_WORK_LEARNED_FROM / work.max(1));
        for seed in (0..runs).filter(|_| has_choices) {
            let request = RunRequest::aimed(seed, aimer.next_aim(seed));
            let result =
                self.try_run(RunRequest { briefing: Some(briefing.clone()), ..request })?;
            aimer.learn(result.survey());
        }
        // No later run is surveyed, so none needs the findings.
        let contested = aimer.learned().contested.clone();
        Arc::make_mut(&mut briefing).learned = Learned { contested, ..Learned::default() };
        Ok(Aiming { briefing, aimer })
    }

    fn make(&mut self, request: &RunRequest) -> Result<RunResult, Unavailable> {
        Ok(match &mut self.backend {
            Backend::InProcess(executor) => executor.run(request, None),
            Backend::Thread(spec) => on_new_thread(spec.thread_name, || {
                run_on_unused_thread(*spec, self.heartbeat, request, None)
            })
            .map_err(Unavailable::thread)?,
            Backend::Engine(spec) => engine_run::run(*spec, self.heartbeat, request, None)
                .map_err(Unavailable::thread)?,
            Backend::Process(client) => client.run(request)?,
        })
    }
}

impl campaign::Worker for Worker<'_> {
    type Error = Unavailable;

    /// Counts a run for the progress bar. Only this worker writes to its heartbeat.
    fn count(&self, result: &RunResult) {
        let Heartbeat { runs, failed, .. } = &**self.heartbeat;
        runs.store(runs.load(Relaxed) + 1, Relaxed);
        failed.store(failed.load(Relaxed) + u64::from(result.fault.is_some()), Relaxed);
    }

    fn try_run(&mut self, mut request: RunRequest) -> Result<RunResult, Unavailable> {
        request.thread_wait = self.wake_timeout.get();
        if let Some(Aiming { briefing, aimer }) = &self.aiming {
            request.briefing = Some(Arc::clone(briefing));
            match &mut request.recorded {
                None => request.aim = Some(aimer.aim_of(request.seed)),
                Some(plan @ Plan::Seeded) => *plan = Plan::Aimed(aimer.aim_of(request.seed)),
                Some(_) => {}
            }
        }
        request.skips_io = self.uses_io == Some(false);
        // The result is only looked at, since each move of it slows a short run.
        let mut outcome = self.make(&request);
        if request.skips_io && outcome.as_ref().is_ok_and(|result| result.notices.uses_io) {
            (self.uses_io, request.skips_io) = (Some(true), false);
            outcome = self.make(&request);
        }
        if let Ok(result) = &outcome {
            self.uses_io.get_or_insert(result.notices.uses_io);
            self.wake_timeout.learn_from(result);
        }
        outcome
    }
}
