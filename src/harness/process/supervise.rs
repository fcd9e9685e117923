//! Forks a process for one run, and finds out how it ended.

use std::{
    fs,
    io::{self, ErrorKind},
    os::unix::{net::UnixStream, process::parent_id},
    path::Path,
    process::ExitStatus,
    time::{Duration, Instant},
};

use super::{
    forked::Template,
    os::{self, Pid, Signal},
    wire::{Wire, encode, tag},
};
use crate::{
    executor::{Heartbeat, RunRequest, RunResult},
    model::{FailureKind, Fault, Notices, Trace, counted},
};

/// How long a run has to end, once it has been asked to.
const GRACE: Duration = Duration::from_millis(500);
/// How often the server looks at the time, and at whether its client is still there.
const TICK: Duration = Duration::from_millis(20);

pub(super) struct Supervisor<'a> {
    pub template: Template<'a>,
    /// Holds the run's `temp_dir`.
    pub scratch: &'a Path,
    pub client: u32,
    /// The threads that the test's earlier code left, which a fork does not have.
    pub lost_threads: u64,
}

enum Heard {
    Result(Vec<u8>),
    Overdue { notes: Vec<String> },
    HungUp,
}

struct Listener {
    wire: Wire,
    client: u32,
    entries: Vec<Vec<u8>>,
}

impl Supervisor<'_> {
    /// Gives the encoded result.
    pub fn run(&self, request: &RunRequest) -> io::Result<Vec<u8>> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut listener =
            Listener { wire: Wire::new(ours), client: self.client, entries: Vec::new() };
        listener.wire.wait_at_most(Some(TICK))?;
        let child = os::fork(|| self.template.be_the_run(request, theirs))?;
        let heard = self.watch(child, &mut listener, request);
        child.signal(Signal::Kill);
        let status = child.wait()?;
        let fault = match heard? {
            Heard::Result(result) => return self.explain_stall(result),
            Heard::Overdue { notes } => self.timeout(notes),
            Heard::HungUp => crash(status),
        };
        let _ = fs::remove_dir_all(self.scratch);
        fs::create_dir_all(self.scratch)?;
        encode(&listener.cut_short(fault, request)?)
    }

    fn watch(
        &self,
        child: Pid,
        listener: &mut Listener,
        request: &RunRequest,
    ) -> io::Result<Heard> {
        // A run keeps its own time. This is for one that cannot, because a signal has stopped it.
        let limit = self.template.time_for(request).saturating_add(Heartbeat::TIME_FOR_BACKTRACES);
        let heard = listener.listen(limit)?;
        if matches!(heard, Heard::Overdue { .. }) {
            child.signal(Signal::Terminate);
            listener.listen(GRACE)?;
        }
        Ok(heard)
    }

    fn timeout(&self, notes: Vec<String>) -> Fault {
        let limit = humantime::format_duration(self.template.settings.timeout);
        let message =
            format!("the run was stopped after {limit}, the limit that `Harness::timeout` sets");
        let mut fault = Fault::at(FailureKind::Timeout, [], message);
        fault.notes.extend(notes.into_iter().chain(self.note_on_lost_threads()));
        fault
    }

    /// A deadlock may come only of waiting for a thread that is not there.
    fn explain_stall(&self, encoded: Vec<u8>) -> io::Result<Vec<u8>> {
        let Some(note) = self.note_on_lost_threads() else { return Ok(encoded) };
        let mut result: RunResult = serde_json::from_slice(&encoded)?;
        if let Some(fault) = result.fault.as_mut().filter(|fault| fault.is_hang()) {
            fault.notes.push(note);
        }
        encode(&result)
    }

    fn note_on_lost_threads(&self) -> Option<String> {
        (self.lost_threads > 0).then(|| {
            format!(
                "the test had started {} before the harness. A run's process has no such threads, \
                 so start those that it needs inside the body.",
                counted(self.lost_threads, "thread"),
            )
        })
    }
}

fn crash(status: ExitStatus) -> Fault {
    let message = format!("the run's process ended before the run did ({status})");
    Fault::known_by(FailureKind::Crash, status.to_string(), message)
}

impl Listener {
    fn listen(&mut self, limit: Duration) -> io::Result<Heard> {
        let started = Instant::now();
        while started.elapsed() < limit {
            if parent_id() != self.client {
                return Err(ErrorKind::BrokenPipe.into());
            }
            let line = match self.wire.receive_line() {
                Ok(line) => line,
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(Heard::HungUp),
                Err(error) => return Err(error),
            };
            let message = line[1..].to_vec();
            match line[0] {
                tag::RESULT => return Ok(Heard::Result(message)),
                tag::OVERDUE => {
                    return Ok(Heard::Overdue { notes: serde_json::from_slice(&message)? });
                }
                _ => self.entries.push(message),
            }
        }
        Ok(Heard::Overdue { notes: Vec::new() })
    }

    /// The result of a run that did not live to give one.
    fn cut_short(self, fault: Fault, request: &RunRequest) -> io::Result<RunResult> {
        let mut trace = Trace::default();
        for entry in self.entries {
            trace.push(serde_json::from_slice(&entry)?);
        }
        // A full trace sends no more, so there is no telling how much it has lost.
        trace.lost_steps = u64::from(trace.steps.len() == Trace::LIMIT);
        trace.lost_departures = u64::from(trace.departures.len() == Trace::LIMIT);
        Ok(RunResult {
            fault: Some(Box::new(fault)),
            steps: trace.steps.len() as u64,
            // It may have, and a seed that a schedule does not need does no harm.
            notices: Notices { seeded_data: true, ..Notices::default() },
            trace: request.recorded.is_some().then(|| Box::new(trace)),
            ..RunResult::default()
        })
    }
}
