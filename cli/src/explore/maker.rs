//! Makes controlled runs of one test, as its lessons say.

use std::{
    hash::{BuildHasher, RandomState},
    mem,
    sync::{Arc, Mutex, MutexGuard},
};

use interleavings_core::{
    campaign::{self, WakeTimeout},
    executor::{RunRequest, RunResult},
    model::digest,
    process::Rules,
    sync::lock,
};

use super::{
    control::{control_for, judged_by},
    judge::Outcome,
    lessons::Lessons,
    limits::Limits,
    server::{Obstacle, Server},
    subject::Subject,
};

/// A run that is ready to be made. An experiment changes one thing in it first.
#[derive(Clone)]
pub struct Setup {
    /// What the engine is asked for.
    pub request: RunRequest,
    /// What the run may take.
    pub limits: Limits,
}

impl Setup {
    /// The same run, with random bytes that no run has had.
    pub fn with_fresh_entropy(mut self) -> Self {
        self.request.salt = RandomState::new().hash_one(());
        self
    }
}

/// Makes runs one after another, and starts a process whenever it needs one.
pub struct Maker<'a> {
    /// The test.
    pub subject: Subject<'a>,
    rules: Rules,
    lessons: Arc<Mutex<Lessons>>,
    wake_timeout: WakeTimeout,
    server: Option<Server>,
    /// What the test printed in the last run.
    pub last_printed: String,
    /// Whether the last run had every thread in it, as it does not on the portable path.
    pub sees_every_thread: bool,
}

impl<'a> Maker<'a> {
    /// Its process starts with its first run.
    pub fn new(subject: Subject<'a>, rules: Rules, lessons: Lessons) -> Self {
        Self {
            subject,
            rules,
            lessons: Arc::new(Mutex::new(lessons)),
            wake_timeout: WakeTimeout::default(),
            server: None,
            last_printed: String::new(),
            sees_every_thread: false,
        }
    }

    /// A maker with a process of its own, which shares this one's lessons.
    pub fn another(&self) -> Self {
        let lessons = Arc::clone(&self.lessons);
        Self { lessons, server: None, last_printed: String::new(), ..*self }
    }

    /// No run can be made while this is held.
    pub fn lessons(&self) -> MutexGuard<'_, Lessons> {
        lock(&self.lessons)
    }

    /// Adds to `request` all that the lessons say.
    pub fn set_up(&self, mut request: RunRequest) -> Setup {
        let lessons = self.lessons();
        request.briefing.get_or_insert_with(|| Arc::clone(&lessons.briefing));
        request.keeps_pace = lessons.allowances.keeps_pace;
        request.has_real_date = lessons.allowances.real_date;
        // Two tests that run at once must not draw the same random names.
        request.salt = digest(self.subject.name().as_bytes());
        let setup = Setup { request, limits: lessons.yardstick.limits() };
        if lessons.allowances.fresh_entropy { setup.with_fresh_entropy() } else { setup }
    }

    /// Makes the run that `request` asks for.
    pub fn make(&mut self, request: RunRequest) -> Result<Outcome, Obstacle> {
        self.make_as(self.set_up(request))
    }

    /// Makes a run just as `setup` says, and then its control run if it needs one.
    pub fn make_as(&mut self, setup: Setup) -> Result<Outcome, Obstacle> {
        let first = self.make_one(setup.clone())?;
        let Some(request) = control_for(&first, &setup.request) else { return Ok(first) };
        let printed = mem::take(&mut self.last_printed);
        let setup = Setup { request, ..setup };
        let has_random_names = self.lessons().allowances.fresh_entropy;
        let control =
            self.make_one(if has_random_names { setup.with_fresh_entropy() } else { setup })?;
        self.last_printed = printed;
        Ok(judged_by(first, &control))
    }

    fn make_one(&mut self, Setup { mut request, limits }: Setup) -> Result<Outcome, Obstacle> {
        request.thread_wait = self.wake_timeout.get();
        let mut server = match self.server.take() {
            Some(server) => server,
            None => Server::start(self.subject, self.rules)?,
        };
        let evidence = server.run(request, limits)?;
        let transcript = self.subject.transcript(server.take_output()?);
        self.server = Some(server).filter(|server| server.is_ready);
        self.sees_every_thread = evidence.is_always_hosted;
        let outcome = evidence.judge(&transcript);
        self.last_printed = transcript.printed;
        self.wake_timeout.learn_from(&outcome.result);
        Ok(outcome)
    }
}

/// It takes each result as it comes, and learns nothing from it.
impl campaign::Worker for Maker<'_> {
    type Error = Obstacle;

    fn try_run(&mut self, request: RunRequest) -> Result<RunResult, Obstacle> {
        Ok(self.make(request)?.result)
    }
}
