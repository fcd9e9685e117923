//! The harness's end: starts a copy of the test, and asks it for runs.

use std::{
    io::{self, ErrorKind},
    os::{fd::AsFd, unix::net::UnixStream},
    process::{Child, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{RunRequest, RunResult},
    model::{Briefing, Place},
    process::{
        os,
        output::{Output, last_lines},
        wire::Wire,
    },
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::retry_on_intr,
    process::Pid,
};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::{
    launch::{CallHistory, CallingThread, LAUNCH},
    messages::{Answer, Arrival, Setup},
};
use crate::isolate::spec::{RunSpec, Unavailable};

/// A copy has at least this long to come to the harness, beyond what its earlier code should take.
const TIME_TO_START: Duration = Duration::from_secs(30);

/// How much of a run's output a report shows, and how much of each stream a replay prints.
const MOST_REPORTED: usize = 32 << 10;
const MOST_PRINTED: usize = 1 << 20;

pub(in crate::isolate) struct Client {
    server: Child,
    wire: Wire,
    stdout: Output,
    stderr: Output,
    folder: TempDir,
    /// Output is printed as it would be with no harness, and not kept for the report.
    prints: bool,
    /// The last briefing that was sent. It is long, so the server keeps it for the requests that
    /// follow.
    briefing: Option<Arc<Briefing>>,
}

impl Client {
    pub fn start(
        spec: RunSpec<'_>,
        history: &CallHistory,
        jobs: usize,
    ) -> Result<Self, Unavailable> {
        let thread = history.thread.as_ref().ok_or_else(|| {
            Unavailable::process(
                "the harness must be called on the test's own thread, or on the main one",
            )
        })?;
        let mut client = Self::spawn(thread, spec.config.shows_panics).map_err(|error| {
            Unavailable::process(format!("this program could not be started again: {error}"))
        })?;
        // Each job has a copy, and at worst they all share one core.
        let earlier_code = LAUNCH.time.elapsed().saturating_mul(2 * jobs as u32);
        let limit = earlier_code.saturating_add(spec.timeout.max(TIME_TO_START));
        let arrived_at = client.greet(history, limit);
        // What the test's earlier code printed has been seen once already.
        let (_, errors) = (client.stdout.take(), client.stderr.take());
        let problem = match arrived_at {
            Ok(Ok(place)) if place == Place::from(spec.config.site) => return Ok(client),
            Ok(Err(reason)) => return Err(Unavailable::Process(reason)),
            Ok(Ok(place)) => format!(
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
        Err(Unavailable::process(format!("when `{name}` was started again, it {problem}{errors}")))
    }

    fn spawn(thread: &CallingThread, prints: bool) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("interleavings-").tempdir()?;
        let most = if prints { MOST_PRINTED } else { MOST_REPORTED };
        let ((stdout, their_stdout), (stderr, their_stderr)) =
            (Output::new(most)?, Output::new(most)?);
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = thread.command_for_copy(theirs);
        command.stdin(Stdio::null()).stdout(their_stdout).stderr(their_stderr);
        Ok(Self {
            server: command.spawn()?,
            wire: Wire::new(ours),
            stdout,
            stderr,
            folder,
            prints,
            briefing: None,
        })
    }

    /// Waits for the copy to come to a harness, and gives that one's place.
    fn greet(&mut self, history: &CallHistory, limit: Duration) -> io::Result<Arrival> {
        // The setup may fill the socket, so it is sent only once the copy asks for it.
        let deadline = Instant::now().checked_add(limit);
        self.receive::<()>(deadline)?;
        let earlier = history.earlier.clone().into();
        self.wire.send(&Setup { earlier, folder: self.folder.path().into() })?;
        self.receive(deadline)
    }

    /// Waits for the server's next message, and reads what is printed meanwhile.
    fn receive<T: DeserializeOwned>(&mut self, deadline: Option<Instant>) -> io::Result<T> {
        loop {
            let socket = self.wire.as_fd();
            // The socket is looked at first, so all that was printed before a message is seen.
            let files = [Some(socket), self.stdout.pipe(), self.stderr.pipe()];
            // The socket stands in for a closed pipe, which would always be ready.
            let mut files =
                files.map(|file| PollFd::from_borrowed_fd(file.unwrap_or(socket), PollFlags::IN));
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let timeout = left.and_then(|left| Timespec::try_from(left).ok());
            retry_on_intr(|| poll(&mut files, timeout.as_ref()))?;
            let [has_message, has_stdout, has_stderr] =
                files.map(|file| !file.revents().is_empty());
            let has_more = (has_stdout && self.stdout.read()) | (has_stderr && self.stderr.read());
            if has_message && !has_more {
                return self.wire.receive();
            } else if left == Some(Duration::ZERO) {
                return Err(ErrorKind::WouldBlock.into());
            }
        }
    }

    pub fn run(&mut self, request: &RunRequest) -> Result<RunResult, Unavailable> {
        let sent = std::mem::replace(&mut self.briefing, request.briefing.clone());
        let is_news = |new: &Arc<Briefing>| !sent.is_some_and(|sent| Arc::ptr_eq(&sent, new));
        let request =
            &RunRequest { briefing: request.briefing.clone().filter(is_news), ..request.clone() };
        let answer = self.wire.send(request).and_then(|()| self.receive::<Answer>(None));
        let (printed, errors) = (self.stdout.take(), self.stderr.take());
        let died = |_| {
            let (seed, errors) = (request.seed, last_lines(&errors));
            format!("the process that forks the runs ended at seed {seed}.{errors}")
        };
        let mut result =
            answer.map_err(died).and_then(|answer| answer).map_err(Unavailable::Process)?;
        if self.prints {
            // Printing goes through the macros, so that the test runner captures it as it would in
            // this process.
            print!("{printed}");
            eprint!("{errors}");
        } else if let Some(fault) = &mut result.fault {
            fault.output = errors;
        }
        Ok(result)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // No run is under way. The group holds whatever the copy's earlier code has started.
        os::kill_group(Pid::from_child(&self.server));
        let _ = self.server.wait();
    }
}
