//! Forks a process for one run, and finds out how it ended.

use std::{
    fs,
    io::{self, ErrorKind},
    os::unix::{net::UnixStream, process::parent_id},
    process::ExitStatus,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{Heartbeat, RunRequest, RunResult},
    model::{FailureKind, Fault, Notices, Trace},
    process::{
        os,
        wire::{Wire, encode},
    },
};
use rustix::process::{Signal, kill_process_group};

use super::{
    forked::ForkedRunner,
    messages::{Answer, tag},
};

/// How long a run has to end, once it has been asked to.
const GRACE: Duration = Duration::from_millis(500);
/// How often the server looks at the time, and at whether its client is still there.
const TICK: Duration = Duration::from_millis(20);

enum LastMessage {
    Answer(Vec<u8>),
    Overdue { notes: Vec<String> },
    HungUp,
}

struct Listener {
    wire: Wire,
    client: u32,
    entries: Vec<Vec<u8>>,
}

/// Gives the encoded [`Answer`].
pub(super) fn supervise(
    runner: &ForkedRunner<'_>,
    request: &RunRequest,
    client: u32,
) -> io::Result<Vec<u8>> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut listener = Listener { wire: Wire::new(ours), client, entries: Vec::new() };
    listener.wire.wait_at_most(TICK)?;
    #[expect(unsafe_code)]
    // SAFETY: this is the thread of the copy's one test, and libtest's is waiting for it. Any
    // other was idle when the runner was prepared, and the manual says that it must stay so.
    let child = unsafe { os::fork(|| runner.run_in_child(request, theirs)) }?;
    // A run keeps its own time. This limit is for a run that cannot, because a signal has stopped
    // it.
    let last =
        listener.listen(runner.time_for(request).saturating_add(Heartbeat::TIME_FOR_BACKTRACES));
    if matches!(last, Ok(LastMessage::Overdue { .. })) {
        let _ = kill_process_group(child, Signal::TERM);
        let _ = listener.listen(GRACE);
    }
    os::kill_group(child);
    let status = os::wait(child)?;
    let fault = match last? {
        LastMessage::Answer(answer) => return Ok(answer),
        LastMessage::Overdue { notes } => timeout(runner, notes),
        LastMessage::HungUp => crash(status),
    };
    let _ = fs::remove_dir_all(&runner.scratch);
    fs::create_dir_all(&runner.scratch)?;
    encode(&Answer::Ok(listener.cut_short(fault, request)?))
}

fn timeout(runner: &ForkedRunner<'_>, notes: Vec<String>) -> Fault {
    let limit = humantime::format_duration(runner.spec.timeout);
    let message =
        format!("the run was stopped after {limit}, the limit that `Harness::timeout` sets");
    let mut fault = Fault::at(FailureKind::Timeout, [], message);
    fault.notes.extend(notes.into_iter().chain(runner.note_on_lost_threads()));
    fault
}

fn crash(status: ExitStatus) -> Fault {
    let message = format!("the run's process ended before the run did ({status})");
    Fault::known_by(FailureKind::Crash, status.to_string(), message)
}

impl Listener {
    fn listen(&mut self, limit: Duration) -> io::Result<LastMessage> {
        let started = Instant::now();
        while started.elapsed() < limit {
            if parent_id() != self.client {
                return Err(ErrorKind::BrokenPipe.into());
            }
            let line = match self.wire.receive_line() {
                Ok(line) => line,
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Ok(LastMessage::HungUp);
                }
                Err(error) => return Err(error),
            };
            let message = line[1..].to_vec();
            match line[0] {
                tag::ANSWER => return Ok(LastMessage::Answer(message)),
                tag::OVERDUE => {
                    return Ok(LastMessage::Overdue { notes: serde_json::from_slice(&message)? });
                }
                _ => self.entries.push(message),
            }
        }
        Ok(LastMessage::Overdue { notes: Vec::new() })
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
            // The run may have drawn on its seed, and a schedule with a needless seed does no harm.
            notices: Notices { seeded_data: true, ..Notices::default() },
            trace: request.recorded.is_some().then(|| Box::new(trace)),
            ..RunResult::default()
        })
    }
}
