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
    process::{Message, Rules, Serving, Sighting, output::last_lines},
};
use rustix::process::Pid;
use tempfile::TempDir;

use super::{
    groups::{Group, is_asleep},
    judge::{Evidence, Exit},
    limits::Limits,
    process::{Capture, Event, Process},
    subject::{Subject, new_folder},
};

/// How long a process may take to come to its test.
const TIME_TO_START: Duration = Duration::from_secs(60);
/// How often a run is held against its limits on time.
const LOOK_EVERY: Duration = Duration::from_millis(50);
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
        let role = subject.role(subject.sandbox(&folder), serving);
        let capture =
            Capture::AtMost(if rules.shows_panics { MOST_PRINTED } else { MOST_REPORTED });
        let mut process = Process::start(subject.command(), &role, capture)?;
        let forks = await_ready(&mut process)?;
        // What was printed before the test began belongs to no run.
        process.take_output()?;
        Ok(Self { process, forks, is_ready: true, briefing: None, scratch, _folder: folder })
    }

    /// Makes one run. What it printed is left for [`take_output`](Self::take_output).
    pub fn run(&mut self, mut request: RunRequest, limits: Limits) -> Result<Evidence, Obstacle> {
        request.max_steps.get_or_insert(limits.steps);
        request.patience = limits.patience;
        let is_known = |new: &mut _| self.briefing.as_ref().is_some_and(|it| Arc::ptr_eq(it, new));
        if request.briefing.take_if(is_known).is_none() {
            self.briefing.clone_from(&request.briefing);
        }
        self.is_ready = false;
        self.process.send(&request)?;
        let evidence = self.follow(&request, limits)?;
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

    fn follow(&mut self, request: &RunRequest, mut limits: Limits) -> Result<Evidence, Obstacle> {
        if request.traced_polls.is_some() {
            let longer = |limit: Duration| limit.saturating_add(Heartbeat::TIME_FOR_BACKTRACES);
            limits.processor_time = limits.processor_time.map(longer);
            limits.real_time = longer(limits.real_time);
        }
        let (started, mut is_decided) = (Instant::now(), false);
        let mut next_look = started + LOOK_EVERY;
        let (mut ended, mut forked) = (None, None);
        let mut trace = request.recorded.as_ref().map(|_| Trace::default());
        let exit = loop {
            match self.process.wait(Some(next_look))? {
                Event::Said(Message::Forked(pid)) => forked = Pid::from_raw(pid).map(Group::led_by),
                Event::Said(Message::Entry(entry)) => trace.get_or_insert_default().push(*entry),
                Event::Said(Message::Ended(end)) => {
                    if end.result.fault.is_some() || end.result.is_discarded {
                        (next_look, is_decided) = (Instant::now() + TIME_TO_TIDY, true);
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
                    let leader = forked.as_ref().unwrap_or(&self.process.group).leader;
                    let overdue = overdue(leader, started.elapsed(), limits);
                    let Some(exit) = overdue.or(is_decided.then_some(Exit::Asleep)) else {
                        next_look = Instant::now() + LOOK_EVERY;
                        continue;
                    };
                    if let Some(group) = forked.take() {
                        self.is_ready = self.kill_run(group)?;
                    }
                    break exit;
                }
            }
        };
        Ok(Evidence { ended, trace, is_always_hosted: self.forks, exit, time: started.elapsed() })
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

/// Says why the run in `process` must be killed now that it has lasted for `time`, if it must.
fn overdue(process: Pid, time: Duration, limits: Limits) -> Option<Exit> {
    let busy = limits.processor_time.map(|limit| (limit, processor_time(process)));
    match busy {
        Some((limit, Some(busy))) if busy >= limit => Some(Exit::Busy),
        _ if time < limits.real_time => None,
        _ if is_asleep(process) => Some(Exit::Asleep),
        // It may only be waiting for a processor.
        Some((_, Some(_))) => None,
        _ => Some(Exit::Busy),
    }
}

/// How long the threads of `process` have been on a processor. Only Linux can tell.
fn processor_time(process: Pid) -> Option<Duration> {
    /// The kernel counts in hundredths of a second, in the 14th and 15th fields.
    const TICK: Duration = Duration::from_millis(10);
    let status = fs::read_to_string(format!("/proc/{}/stat", process.as_raw_nonzero())).ok()?;
    let times = status.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    Some(TICK * times.map(|ticks| ticks.parse::<u32>().ok()).sum::<Option<u32>>()?)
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
