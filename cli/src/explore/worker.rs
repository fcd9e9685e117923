//! Makes a campaign's runs in a test's processes.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use interleavings_core::{
    campaign::{self, WakeTimeout},
    executor::{RunRequest, RunResult},
    model::Briefing,
    process::Rules,
};

use super::{
    judge::was_asleep,
    server::{Obstacle, Server},
    subject::Subject,
};

/// What all the workers of one test have in common.
#[derive(Clone)]
pub struct Crew<'a> {
    subject: Subject<'a>,
    /// The settings of every run.
    pub rules: Rules,
    /// What the pilot runs have learned, which goes with each request that has no briefing.
    pub briefing: Option<Arc<Briefing>>,
    wake_timeout: WakeTimeout,
    /// Whether a run that the report counts has failed.
    has_failure: Arc<AtomicBool>,
}

impl<'a> Crew<'a> {
    /// A crew that has learned nothing yet.
    pub fn new(subject: Subject<'a>, rules: Rules) -> Self {
        let wake_timeout = WakeTimeout::default();
        Self { subject, rules, briefing: None, wake_timeout, has_failure: Arc::default() }
    }

    /// A worker whose process starts with its first run.
    pub fn worker(&self) -> Worker<'a> {
        Worker {
            crew: self.clone(),
            server: None,
            last_printed: String::new(),
            sees_every_thread: false,
        }
    }
}

impl<'a> campaign::Workers for Crew<'a> {
    type Error = Obstacle;
    type Worker = Worker<'a>;

    fn thread(&self) -> thread::Builder {
        thread::Builder::new()
    }

    fn no_thread(error: io::Error) -> Obstacle {
        error.into()
    }

    fn hire(&self, _job: usize) -> Result<Worker<'a>, Obstacle> {
        Ok(self.worker())
    }
}

/// Makes runs one after another, and starts a process whenever it needs one.
pub struct Worker<'a> {
    /// What it knows, which more workers can start from.
    pub crew: Crew<'a>,
    server: Option<Server>,
    /// What the test printed in the last run.
    pub last_printed: String,
    /// Whether the last run had every thread in it, as it does not on the portable path.
    pub sees_every_thread: bool,
}

impl campaign::Worker for Worker<'_> {
    type Error = Obstacle;

    fn try_run(&mut self, mut request: RunRequest) -> Result<RunResult, Obstacle> {
        let crew = &mut self.crew;
        request.briefing = request.briefing.or_else(|| crew.briefing.clone());
        request.thread_wait = crew.wake_timeout.get();
        let mut server = match self.server.take() {
            Some(server) => server,
            None => Server::start(crew.subject, crew.rules)?,
        };
        let evidence = server.run(request)?;
        let transcript = crew.subject.transcript(server.take_output()?);
        self.server = Some(server).filter(|server| server.is_ready);
        self.sees_every_thread = evidence.is_always_hosted;
        let result = evidence.judge(&transcript);
        self.last_printed = transcript.printed;
        // Such a run ends the search, unless that would lose a failure that has been found.
        if result.fault.as_deref().is_some_and(was_asleep) && !crew.has_failure.load(Relaxed) {
            return Err(Obstacle::Asleep);
        }
        crew.wake_timeout.learn_from(&result);
        Ok(result)
    }

    fn count(&self, result: &RunResult) {
        self.crew.has_failure.fetch_or(result.fault.is_some(), Relaxed);
    }
}
