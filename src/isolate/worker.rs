//! Makes runs, one after another, at the level of isolation that was asked for.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use interleavings_core::{
    campaign::{self, Loan, WakeTimeout, make_pilot_runs},
    executor::{Executor, Heartbeat, RunKind, RunRequest, RunResult},
    model::Briefing,
};

use super::{
    engine_run,
    process::{CallHistory, Client},
    spec::{Isolation, RunSpec, Unavailable},
    thread::{on_new_thread, run_on_unused_thread},
};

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
    /// What the pilot runs have found. Only the engine's runs need that, and are told it.
    briefing: Option<Arc<Briefing>>,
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
        let mut worker = Self { backend, heartbeat, wake_timeout, uses_io: None, briefing: None };
        if has_engine {
            let pilots = Loan::during(&mut worker, None, |runner| {
                make_pilot_runs(&mut |pilot| runner.run(pilot))
            })?;
            worker.briefing = Some(pilots.briefing);
        }
        Ok(worker)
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
        if let Some(briefing) = &self.briefing {
            request.briefing = Some(Arc::clone(briefing));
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
