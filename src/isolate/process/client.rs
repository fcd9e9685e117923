//! The harness's end: starts a copy of the test, and asks it for runs.

use std::{
    io::{self, ErrorKind},
    os::unix::net::UnixStream,
    process::{Child, Stdio},
    time::Duration,
};

use rustix::process::Pid;
use tempfile::TempDir;

use super::{
    launch::{CallHistory, CallingThread, LAUNCH},
    os,
    output::{Output, last_lines},
    wire::{Setup, Wire},
};
use crate::{
    executor::{RunRequest, RunResult},
    isolate::spec::{RunSpec, Unavailable},
    model::{FailureKind, Place},
};

/// A copy has at least this long to come to the harness, beyond what its earlier code should take.
const TIME_TO_START: Duration = Duration::from_secs(30);

pub(in crate::isolate) struct Client {
    server: Child,
    wire: Wire,
    stdout: Output,
    stderr: Output,
    folder: TempDir,
}

impl Client {
    pub fn start(
        spec: RunSpec<'_>,
        history: &CallHistory,
        jobs: usize,
    ) -> Result<Self, Unavailable> {
        let thread = history.thread.as_ref().ok_or_else(|| {
            Unavailable(
                "the harness must be called on the test's own thread, or on the main one".into(),
            )
        })?;
        let mut client = Self::spawn(thread).map_err(|error| {
            Unavailable(format!("this program could not be started again: {error}"))
        })?;
        // Each job has a copy, and at worst they all share one core.
        let earlier_code = LAUNCH.time.elapsed().saturating_mul(2 * jobs as u32);
        let limit = earlier_code.saturating_add(spec.timeout.max(TIME_TO_START));
        let arrived_at = client.greet(history, limit);
        // What the test's earlier code printed has been seen once already.
        let (_, errors) = (client.stdout.take(), client.stderr.take());
        let problem = match arrived_at {
            Ok(place) if place == Place::from(spec.config.site) => return Ok(client),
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
        Err(Unavailable(format!("when `{name}` was started again, it {problem}{errors}")))
    }

    fn spawn(thread: &CallingThread) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("interleavings-").tempdir()?;
        let stdout = Output::create(&folder.path().join("stdout"))?;
        let stderr = Output::create(&folder.path().join("stderr"))?;
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = thread.command_for_copy(theirs);
        command.stdin(Stdio::null()).stdout(stdout.writer()?).stderr(stderr.writer()?);
        Ok(Self { server: command.spawn()?, wire: Wire::new(ours), stdout, stderr, folder })
    }

    /// Waits for the copy to come to a harness, and gives that one's place.
    fn greet(&mut self, history: &CallHistory, limit: Duration) -> io::Result<Place> {
        self.wire.wait_at_most(Some(limit))?;
        let earlier = history.earlier.clone().into();
        self.wire.send(&Setup { earlier, folder: self.folder.path().into() })?;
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
        os::kill_group(Pid::from_child(&self.server));
        let _ = self.server.wait();
    }
}
