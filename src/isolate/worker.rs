//! Makes runs, one after another, at the level of isolation that was asked for.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{
    process::{CallHistory, Client},
    spec::{Isolation, RunSpec, Unavailable},
    thread::{Outlets, on_new_thread, run_on_unused_thread},
};
use crate::executor::{Executor, Heartbeat, RunRequest, RunResult, Runner};

/// Adds to each request what was learned before the campaign.
pub(crate) type Amend = dyn Fn(&mut RunRequest) + Sync;

#[derive(Clone, Copy)]
pub(crate) struct WorkerConfig<'a> {
    pub spec: RunSpec<'a>,
    pub history: &'a CallHistory,
    /// How many workers may start at once.
    pub jobs: usize,
    pub wake_timeout: WakeTimeout,
    pub amend: Option<&'a Amend>,
}

enum Backend<'a> {
    InProcess(Executor<'a>),
    Thread(RunSpec<'a>),
    /// The same, for a host in which a run can block for good.
    #[cfg(interleavings_command)]
    DetachedThread(RunSpec<'a>),
    Process(Client),
}

pub(crate) struct Worker<'a> {
    backend: Backend<'a>,
    heartbeat: &'a Arc<Heartbeat>,
    amend: Option<&'a Amend>,
    pub wake_timeout: WakeTimeout,
    /// Whether any of its runs has used I/O. `None` before the first.
    uses_io: Option<bool>,
    /// Why a run that it was asked for as a [`Runner`] could not be made.
    pub error: Option<Unavailable>,
    pub deadline: Option<Instant>,
    #[cfg(interleavings_command)]
    briefing: Briefing,
}

impl<'a> Worker<'a> {
    pub fn new(
        config: WorkerConfig<'a>,
        heartbeat: &'a Arc<Heartbeat>,
    ) -> Result<Self, Unavailable> {
        let WorkerConfig { spec, history, jobs, wake_timeout, amend } = config;
        let backend = match spec.isolation {
            #[cfg(interleavings_command)]
            Isolation::InProcess | Isolation::Thread if spec.config.has_tokio => {
                Backend::DetachedThread(spec)
            }
            Isolation::InProcess => {
                Backend::InProcess(Executor::new(spec.body, spec.config, Arc::clone(heartbeat)))
            }
            Isolation::Thread => Backend::Thread(spec),
            Isolation::Process | Isolation::Sandbox => {
                Backend::Process(Client::start(spec, history, jobs)?)
            }
        };
        Ok(Self {
            backend,
            heartbeat,
            amend,
            wake_timeout,
            uses_io: None,
            error: None,
            deadline: None,
            #[cfg(interleavings_command)]
            briefing: if spec.config.has_tokio { Briefing::Wanted } else { Briefing::Unneeded },
        })
    }

    /// For the progress bar. Only this worker writes to its heartbeat.
    pub fn count(&self, result: &RunResult) {
        let Heartbeat { runs, failed, .. } = &**self.heartbeat;
        runs.store(runs.load(Relaxed) + 1, Relaxed);
        failed.store(failed.load(Relaxed) + u64::from(result.fault.is_some()), Relaxed);
    }

    pub fn try_run(&mut self, mut request: RunRequest) -> Result<RunResult, Unavailable> {
        request.thread_wait = self.wake_timeout.get();
        self.amend.inspect(|amend| amend(&mut request));
        #[cfg(interleavings_command)]
        self.brief(&mut request);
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

    fn make(&mut self, request: &RunRequest) -> Result<RunResult, Unavailable> {
        Ok(match &mut self.backend {
            Backend::InProcess(executor) => executor.run(request, None),
            Backend::Thread(spec) => on_new_thread(spec.thread_name, || {
                run_on_unused_thread(*spec, self.heartbeat, request, Outlets::default())
            })
            .map_err(Unavailable::thread)?,
            #[cfg(interleavings_command)]
            Backend::DetachedThread(spec) => {
                super::detached::run(*spec, self.heartbeat, request.clone())
                    .map_err(Unavailable::thread)?
            }
            Backend::Process(client) => client.run(request)?,
        })
    }
}

#[cfg(interleavings_command)]
enum Briefing {
    Unneeded,
    Wanted,
    Made(Arc<crate::model::Briefing>),
}

#[cfg(interleavings_command)]
impl Worker<'_> {
    /// Makes the host's pilot runs before the first run that comes without their findings.
    fn brief(&mut self, request: &mut RunRequest) {
        if request.briefing.is_none() && matches!(self.briefing, Briefing::Wanted) {
            let pilots = crate::command_host::make_pilot_runs(&mut |pilot| self.run(pilot));
            self.briefing = Briefing::Made(pilots.briefing);
        }
        if let Briefing::Made(briefing) = &self.briefing {
            request.briefing.get_or_insert_with(|| Arc::clone(briefing));
        }
    }
}

impl Runner for Worker<'_> {
    /// After an error, every run is an empty one.
    fn run(&mut self, request: RunRequest) -> RunResult {
        let result = self.error.take().map_or_else(|| self.try_run(request), Err);
        result.unwrap_or_else(|error| {
            self.error = Some(error);
            RunResult::empty()
        })
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// How long a stalled run waits for a real thread to wake it. Most deadlocks are real, so after one
/// wait in vain there are no more, until a thread does wake a task.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum WakeTimeout {
    #[default]
    Initial,
    WaitedInVain,
    WokenByThread,
}

impl WakeTimeout {
    fn get(self) -> Duration {
        match self {
            Self::Initial => Duration::from_millis(250),
            Self::WaitedInVain => Duration::ZERO,
            Self::WokenByThread => Duration::from_secs(2),
        }
    }

    fn learn_from(&mut self, result: &RunResult) {
        if result.waited_in_vain {
            *self = Self::WaitedInVain;
        } else if result.notices.foreign_wake {
            *self = Self::WokenByThread;
        }
    }
}
