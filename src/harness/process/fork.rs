//! Makes one run in a forked process, and finds out how it ended.

use std::{
    fs,
    io::{self, BufRead, BufReader, ErrorKind, Write},
    os::unix::{net::UnixStream, process::parent_id},
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    process::ExitStatus,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use super::{
    os::{self, Pid, Signal},
    wire::encode,
};
use crate::{
    executor::{Body, Request, Rules, RunResult},
    harness::worker::run_on_new_thread,
    report::{FailureKind, Fault, Notices, Trace},
    strategy::Tap,
};

/// How long a run has to end, once it has been asked to.
const GRACE: Duration = Duration::from_millis(500);
/// How often the server looks at the time, and at whether its client is still there.
const TICK: Duration = Duration::from_millis(20);
/// Reading debug info is slow, and is not the test's doing.
const TIME_FOR_BACKTRACES: Duration = Duration::from_secs(30);

/// Each line that the run sends starts with one of these.
const ENTRY: u8 = b'E';
const RESULT: u8 = b'R';

pub(super) struct Forker<'a> {
    pub body: &'a dyn Body,
    pub rules: Rules,
    pub timeout: Duration,
    /// Holds the run's `temp_dir`.
    pub scratch: PathBuf,
    pub client: u32,
}

enum Heard {
    Result(Vec<u8>),
    HungUp,
    Nothing,
}

/// Reads from a run. It sends its trace as it goes, so that a crash can be explained.
struct Listener {
    socket: BufReader<UnixStream>,
    line: Vec<u8>,
    entries: Vec<Vec<u8>>,
}

impl Forker<'_> {
    /// Gives the encoded result.
    pub fn run(&self, request: &Request) -> io::Result<Vec<u8>> {
        let (ours, theirs) = UnixStream::pair()?;
        let Some(child) = os::fork()? else {
            let sent = catch_unwind(AssertUnwindSafe(|| self.be_the_run(request, theirs)));
            os::exit_at_once(if matches!(sent, Ok(Ok(()))) { 0 } else { 1 });
        };
        drop(theirs);
        ours.set_read_timeout(Some(TICK))?;
        let mut listener =
            Listener { socket: BufReader::new(ours), line: Vec::new(), entries: Vec::new() };
        let heard = self.supervise(child, &mut listener, request);
        child.signal_group(Signal::Kill);
        let status = child.wait()?;
        let fault = match heard? {
            Heard::Result(result) => return Ok(result),
            Heard::HungUp => crash(status),
            Heard::Nothing => {
                let limit = humantime::format_duration(self.timeout);
                let message = format!(
                    "the run was stopped after {limit}, the limit that `Harness::timeout` sets"
                );
                Fault::at(FailureKind::Timeout, [], message)
            }
        };
        let _ = fs::remove_dir_all(&self.scratch);
        fs::create_dir_all(&self.scratch)?;
        encode(&listener.cut_short(fault, request)?)
    }

    fn be_the_run(&self, request: &Request, mut socket: UnixStream) -> io::Result<()> {
        #[cfg(feature = "temp-dir")]
        crate::executor::scratch::keep_temp_dirs_in(&self.scratch);
        let mut for_entries = socket.try_clone()?;
        let tap = move || -> Option<Tap> {
            Some(Box::new(move |entry| drop(send(&mut for_entries, ENTRY, entry))))
        };
        // A new thread, so that the run does not inherit the test's thread-locals.
        let name = thread::current().name().unwrap_or_default().to_owned();
        let result = run_on_new_thread(&name, self.body, self.rules, &Arc::default(), request, tap);
        io::stdout().flush()?;
        send(&mut socket, RESULT, &result)
    }

    fn supervise(
        &self,
        child: Pid,
        listener: &mut Listener,
        request: &Request,
    ) -> io::Result<Heard> {
        let extra = if request.probe.is_some() { TIME_FOR_BACKTRACES } else { request.patience };
        let heard = listener.listen(self.timeout.saturating_add(extra), self.client)?;
        if matches!(heard, Heard::Nothing) {
            child.signal_group(Signal::Terminate);
            listener.listen(GRACE, self.client)?;
        }
        Ok(heard)
    }
}

fn send(socket: &mut UnixStream, tag: u8, message: &impl serde::Serialize) -> io::Result<()> {
    socket.write_all(&[vec![tag], encode(message)?].concat())
}

fn crash(status: ExitStatus) -> Fault {
    let message = format!("the run's process ended before the run did ({status})");
    Fault::known_by(FailureKind::Crash, status.to_string(), message)
}

impl Listener {
    fn listen(&mut self, limit: Duration, client: u32) -> io::Result<Heard> {
        let started = Instant::now();
        while started.elapsed() < limit {
            match self.socket.read_until(b'\n', &mut self.line) {
                Ok(_) if !self.line.ends_with(b"\n") => return Ok(Heard::HungUp),
                Ok(_) => {
                    let (tag, message) = (self.line[0], self.line.split_off(1));
                    self.line.clear();
                    if tag == RESULT {
                        return Ok(Heard::Result(message));
                    }
                    self.entries.push(message);
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if parent_id() != client => return Err(ErrorKind::BrokenPipe.into()),
                Err(_) => {}
            }
        }
        Ok(Heard::Nothing)
    }

    /// The result of a run that did not live to give one.
    fn cut_short(self, fault: Fault, request: &Request) -> io::Result<RunResult> {
        let mut trace = Trace::default();
        for entry in self.entries {
            trace.push(serde_json::from_slice(&entry)?);
        }
        Ok(RunResult {
            fault: Some(Box::new(fault)),
            steps: trace.steps.len() as u64,
            notices: Notices { seeded_data: true, ..Notices::default() },
            trace: request.recorded.is_some().then(|| Box::new(trace)),
            ..RunResult::default()
        })
    }
}
