//! A process whose engine makes controlled runs on request.

use std::{
    fs, io,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::ExitStatus,
    sync::Arc,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{Heartbeat, RunRequest},
    model::{Briefing, Trace},
    process::{Message, Role, Rules, Serving, Sighting, output::last_lines},
};
use rustix::process::Pid;
use tempfile::TempDir;

use super::{
    groups::{Group, is_asleep},
    judge::{Evidence, Exit},
    process::{Capture, Event, Process},
    subject::{Subject, new_folder},
};

/// How long a process may take to come to its test.
const TIME_TO_START: Duration = Duration::from_secs(60);
/// How long a run may tidy up once the engine has decided it.
const TIME_TO_TIDY: Duration = Duration::from_millis(200);
/// How long the engine may take to notice that a run has been killed.
const TIME_TO_NOTICE: Duration = Duration::from_secs(2);
/// How much of a run's output a report shows, and how much a replay prints.
const MOST_REPORTED: usize = 32 << 10;
const MOST_PRINTED: usize = 1 << 20;

/// Why a controlled run could not be made.
#[derive(Debug)]
pub enum Obstacle {
    /// The test calls a `Harness`, which makes its own runs.
    Harness,
    /// The engine has refused, for this reason.
    Refused(String),
    /// The run waited in a system call that the engine cannot see.
    Asleep,
    /// The process that serves runs has failed, as this says.
    Broken(String),
    /// The system would not do what the runner needs.
    System(io::Error),
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

/// A process that has come to its test, and waits for requests.
pub struct Server {
    process: Process,
    forks: bool,
    /// Whether it can be asked for another run.
    pub is_ready: bool,
    /// The last briefing that was sent. It is long, so the engine keeps it for later requests.
    briefing: Option<Arc<Briefing>>,
    run_limit: Duration,
    scratch: PathBuf,
    _folder: TempDir,
}

impl Server {
    /// Starts `subject`, and waits until its engine is ready.
    pub fn start(subject: Subject<'_>, rules: Rules) -> Result<Self, Obstacle> {
        let folder = new_folder()?;
        let scratch = folder.path().join("scratch");
        fs::create_dir(&scratch)?;
        let serving = Some(Serving { place: subject.place(), rules, scratch: scratch.clone() });
        let role = Role { start: subject.start(), sandbox: subject.sandbox(&folder), serving };
        let capture =
            Capture::AtMost(if rules.shows_panics { MOST_PRINTED } else { MOST_REPORTED });
        let mut process = Process::start(subject.command(), &role, capture)?;
        let forks = await_ready(&mut process)?;
        // What was printed before the test began belongs to no run.
        process.take_output()?;
        let run_limit = subject.program.options.run_limit;
        Ok(Self {
            process,
            forks,
            is_ready: true,
            briefing: None,
            run_limit,
            scratch,
            _folder: folder,
        })
    }

    /// Makes one run. What it printed is left for [`take_output`](Self::take_output).
    pub fn run(&mut self, mut request: RunRequest) -> Result<Evidence, Obstacle> {
        let is_known = |new: &mut _| self.briefing.as_ref().is_some_and(|it| Arc::ptr_eq(it, new));
        if request.briefing.take_if(is_known).is_none() {
            self.briefing.clone_from(&request.briefing);
        }
        self.is_ready = false;
        self.process.send(&request)?;
        let evidence = self.follow(&request)?;
        if fs::read_dir(&self.scratch).is_ok_and(|mut files| files.next().is_some()) {
            let _ = fs::remove_dir_all(&self.scratch);
            fs::create_dir_all(&self.scratch)?;
        }
        Ok(evidence)
    }

    /// What the last run printed.
    pub fn take_output(&mut self) -> io::Result<String> {
        self.process.take_output()
    }

    fn follow(&mut self, request: &RunRequest) -> Result<Evidence, Obstacle> {
        let extra = request.traced_polls.as_ref().map(|_| Heartbeat::TIME_FOR_BACKTRACES);
        let limit = self.run_limit.saturating_add(extra.unwrap_or_default());
        let mut deadline = Instant::now().checked_add(limit);
        let (mut ended, mut forked) = (None, None);
        let mut trace = request.recorded.as_ref().map(|_| Trace::default());
        let exit = loop {
            match self.process.wait(deadline)? {
                Event::Said(Message::Forked(pid)) => forked = Pid::from_raw(pid).map(Group::led_by),
                Event::Said(Message::Entry(entry)) => trace.get_or_insert_default().push(*entry),
                Event::Said(Message::Ended(end)) => {
                    if end.result.fault.is_some() || end.result.is_discarded {
                        deadline = Some(Instant::now() + TIME_TO_TIDY);
                    }
                    ended = Some(end);
                }
                Event::Said(Message::Exited(status)) => {
                    self.is_ready = true;
                    break Exit::Status(ExitStatus::from_raw(status));
                }
                Event::Said(Message::Saw(Sighting::Harness)) => return Err(Obstacle::Harness),
                Event::Said(Message::Refused(reason)) => return Err(Obstacle::Refused(reason)),
                Event::Said(_) => {}
                Event::Ended(status) if !self.forks => break Exit::Status(status),
                Event::Ended(status) => {
                    let problem = format!("the process that forks them ended ({status})");
                    return Err(broken(&mut self.process, &problem));
                }
                Event::Overdue => {
                    let was_asleep =
                        is_asleep(forked.as_ref().unwrap_or(&self.process.group).leader);
                    if let Some(group) = forked.take() {
                        self.is_ready = self.kill_run(group)?;
                    }
                    break Exit::Overdue { limit, was_asleep };
                }
            }
        };
        Ok(Evidence { ended, trace, is_always_hosted: self.forks, exit })
    }

    /// Says whether the engine has seen the run end, and so can make another.
    fn kill_run(&mut self, run: Group) -> io::Result<bool> {
        drop(run);
        let deadline = Some(Instant::now() + TIME_TO_NOTICE);
        loop {
            match self.process.wait(deadline)? {
                Event::Said(Message::Exited(_)) => return Ok(true),
                Event::Said(_) => {}
                Event::Ended(_) | Event::Overdue => return Ok(false),
            }
        }
    }
}

/// Says whether the engine forks.
fn await_ready(process: &mut Process) -> Result<bool, Obstacle> {
    let deadline = Some(Instant::now() + TIME_TO_START);
    let problem = loop {
        match process.wait(deadline)? {
            Event::Said(Message::Ready { forks }) => return Ok(forks),
            Event::Said(Message::Refused(reason)) => return Err(Obstacle::Refused(reason)),
            Event::Said(_) => {}
            Event::Ended(status) => {
                break format!("it ended before the engine was ready ({status})");
            }
            Event::Overdue => break "the engine was not ready in time".to_owned(),
        }
    };
    Err(broken(process, &problem))
}

fn broken(process: &mut Process, problem: &str) -> Obstacle {
    let output = process.take_output().unwrap_or_default();
    Obstacle::Broken(format!("{problem}{}", last_lines(&output)))
}
