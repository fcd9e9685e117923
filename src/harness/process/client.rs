//! The harness's end: starts a copy of the test, and asks it for runs.

use std::{
    io::{self, ErrorKind},
    os::{fd::AsRawFd, unix::net::UnixStream},
    process::{Child, Stdio},
    time::Duration,
};

use tempfile::TempDir;

use super::{
    CallingThread, LAUNCH,
    os::{Pid, Signal},
    output::{Output, last_lines},
    unavailable,
    wire::{Setup, Wire},
};
use crate::{
    executor::{RunRequest, RunResult},
    harness::{Error, Settings},
    model::{FailureKind, Place},
};

/// A copy has at least this long to come to the harness, beyond what its earlier code should take.
const TIME_TO_START: Duration = Duration::from_secs(30);

pub(in crate::harness) struct Client {
    server: Child,
    wire: Wire,
    stdout: Output,
    stderr: Output,
    folder: TempDir,
}

impl Client {
    pub fn start(settings: &Settings) -> Result<Self, Error> {
        let thread = settings.caller.lineage.thread.as_ref().ok_or_else(|| {
            unavailable("the harness must be called on the test's own thread, or on the main one")
        })?;
        let mut client = Self::spawn(thread).map_err(|error| {
            unavailable(format!("this program could not be started again: {error}"))
        })?;
        let arrived_at = client.greet(settings);
        // What the test's earlier code printed has been seen once already.
        let (_, errors) = (client.stdout.take(), client.stderr.take());
        let problem = match arrived_at {
            Ok(place) if place == Place::from(settings.caller.site) => return Ok(client),
            Ok(place) => format!(
                "came to the harness at {place} in place of this one. Its earlier code must take \
                 the same path each time."
            ),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                "did not come to this harness in time. Its earlier code must not wait for \
                 something that the first process holds, such as a lock on a file."
                    .to_owned()
            }
            Err(_) => "ended before it came to this harness. The harness must be on the test's \
                       own thread, and the earlier code must work a second time."
                .to_owned(),
        };
        let (name, errors) = (&thread.name, last_lines(&errors));
        Err(unavailable(format!("when `{name}` was started again, it {problem}{errors}")))
    }

    fn spawn(thread: &CallingThread) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("interleavings-").tempdir()?;
        let stdout = Output::create(&folder.path().join("stdout"))?;
        let stderr = Output::create(&folder.path().join("stderr"))?;
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = thread.command_for_copy(theirs.as_raw_fd());
        command.stdin(Stdio::null()).stdout(stdout.writer()?).stderr(stderr.writer()?);
        Ok(Self { server: command.spawn()?, wire: Wire::new(ours), stdout, stderr, folder })
    }

    /// Waits for the copy to come to a harness, and gives that one's place.
    fn greet(&mut self, settings: &Settings) -> io::Result<Place> {
        // Each job has a copy, and at worst they all share one core.
        let earlier_code = LAUNCH.time.elapsed().saturating_mul(2 * settings.jobs as u32);
        self.wire
            .wait_at_most(Some(earlier_code.saturating_add(settings.timeout.max(TIME_TO_START))))?;
        self.wire.send(&Setup {
            earlier: settings.caller.lineage.earlier.iter().cloned().collect(),
            folder: self.folder.path().into(),
        })?;
        let place = self.wire.receive()?;
        self.wire.wait_at_most(None)?;
        Ok(place)
    }

    pub fn run(&mut self, request: &RunRequest) -> RunResult {
        let answer = self.wire.send(request).and_then(|()| self.wire.receive::<RunResult>());
        let (printed, errors) = (self.stdout.take(), self.stderr.take());
        // Through the macros, so that the test runner captures it as it would in this process.
        print!("{printed}");
        eprint!("{errors}");
        let mut result = answer.unwrap_or_else(|error| {
            let (seed, errors) = (request.seed, last_lines(&errors));
            panic!("the process that forks the runs has died, at seed {seed}: {error}{errors}")
        });
        if let Some(fault) = &mut result.fault
            && fault.key.kind == FailureKind::Crash
            && let words = last_lines(&errors)
            && !words.is_empty()
        {
            fault.notes.push(format!("its last words were:{words}"));
        }
        result
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // No run is under way. The group holds whatever the copy's earlier code has started.
        Pid::from(self.server.id()).signal(Signal::Kill);
        let _ = self.server.wait();
    }
}
