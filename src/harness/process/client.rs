//! The harness's end: starts a server, and asks it for runs.

use std::{
    env,
    fs::File,
    io::{self, Read},
    net::Shutdown,
    os::{
        fd::AsRawFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{self, Child, Command, Stdio},
};

use tempfile::TempDir;

use super::{
    os, unavailable,
    wire::{SERVER_VARIABLE, Setup, Wire},
};
use crate::{
    executor::{Request, RunResult},
    harness::{Error, Settings},
    report::{FailureKind, Place},
};

const LAST_LINES: usize = 6;

pub(in crate::harness) struct Client<'a> {
    settings: &'a Settings,
    server: Child,
    wire: Wire,
    stdout: Output,
    stderr: Output,
    folder: TempDir,
}

impl<'a> Client<'a> {
    pub fn start(settings: &'a Settings) -> Result<Self, Error> {
        let thread = settings.caller.thread_name.as_deref().ok_or_else(|| {
            unavailable("the harness must be called on the test's own thread, or on the main one")
        })?;
        let mut client = Self::spawn(settings, thread).map_err(|error| {
            unavailable(format!("this program could not be started again: {error}"))
        })?;
        let arrived_at = client.greet();
        // What the test's earlier code printed has been seen once already.
        let (_, errors) = (client.stdout.take(), client.stderr.take());
        match arrived_at {
            Ok(place) if place == Place::from(settings.caller.site) => Ok(client),
            Ok(place) => Err(unavailable(format!(
                "when `{thread}` was started again, it came to the harness at {place} in place of \
                 this one. Its earlier code must take the same path each time."
            ))),
            Err(_) => Err(unavailable(format!(
                "when `{thread}` was started again, it ended before it came to this harness. Its \
                 earlier code must work a second time.\n{}",
                last_lines(&errors),
            ))),
        }
    }

    fn spawn(settings: &'a Settings, thread: &str) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("interleavings-").tempdir()?;
        let (stdout, stderr) =
            (Output::new(folder.path(), "stdout")?, Output::new(folder.path(), "stderr")?);
        let (ours, theirs) = UnixStream::pair()?;
        // This works even when a new build has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(env::args_os().next().unwrap_or_default());
        match thread {
            "main" => command.args(env::args_os().skip(1)),
            test => command.args([
                "--exact",
                test,
                "--include-ignored",
                "--nocapture",
                "--test-threads=1",
            ]),
        };
        command.env(SERVER_VARIABLE, format!("{}:{}:{thread}", process::id(), theirs.as_raw_fd()));
        command.env_remove("INTLV_OUT").env_remove("INTLV_TIME");
        command
            .stdin(Stdio::null())
            .stdout(stdout.writer.try_clone()?)
            .stderr(stderr.writer.try_clone()?);
        // Ctrl-C then reaches only us, and the server lives to clear up.
        command.process_group(0);
        os::bind_to_this_thread(&mut command, theirs.as_raw_fd());
        Ok(Self {
            settings,
            server: command.spawn()?,
            wire: Wire::new(ours),
            stdout,
            stderr,
            folder,
        })
    }

    fn greet(&mut self) -> io::Result<Place> {
        self.wire.send(&Setup {
            earlier: self.settings.caller.lineage.0.clone(),
            timeout: self.settings.timeout,
            shows_panics: self.settings.rules.shows_panics,
            folder: self.folder.path().to_owned(),
        })?;
        self.wire.receive()
    }

    pub fn run(&mut self, request: &Request) -> RunResult {
        let answer = self.wire.send(request).and_then(|()| self.wire.receive::<RunResult>());
        let (printed, errors) = (self.stdout.take(), self.stderr.take());
        // Through the macros, so that the test runner captures it as it would in this process.
        print!("{printed}");
        eprint!("{errors}");
        let mut result = answer.unwrap_or_else(|error| {
            let (seed, errors) = (request.seed, last_lines(&errors));
            panic!("the process that forks the runs has died, at seed {seed}: {error}\n{errors}")
        });
        let crash = result.fault.as_mut().filter(|fault| fault.key.kind == FailureKind::Crash);
        if let Some(crash) = crash.filter(|_| !errors.trim().is_empty()) {
            crash.notes.push(format!("its last words were:\n{}", last_lines(&errors)));
        }
        result
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        // No run is under way, so the server has no child to leave behind.
        let _ = self.wire.socket().shutdown(Shutdown::Both);
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].iter();
    last.map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// One of the server's standard streams. It is a file, since a pipe could fill and block the run.
struct Output {
    writer: File,
    path: std::path::PathBuf,
}

impl Output {
    fn new(folder: &Path, name: &str) -> io::Result<Self> {
        let path = folder.join(name);
        Ok(Self { writer: File::options().append(true).create_new(true).open(&path)?, path })
    }

    /// What has been written since the last call.
    fn take(&mut self) -> String {
        let mut bytes = Vec::new();
        if self.writer.metadata().is_ok_and(|file| file.len() > 0) {
            let _ = File::open(&self.path).and_then(|mut file| file.read_to_end(&mut bytes));
            let _ = self.writer.set_len(0);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
