//! A test's process: what its engine says, what it prints, and when it ends.

use std::{
    collections::VecDeque,
    io::{self, PipeReader, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::RunRequest,
    process::{Message, Role, output::Output, wire},
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::retry_on_intr,
    process::{Pid, WaitId, WaitIdOptions, waitid},
};

use super::groups::{self, Group};

const READ_SIZE: usize = 1 << 14;

/// What becomes of a process's standard output and standard error.
#[derive(Clone, Copy)]
pub enum Capture {
    /// They are merged, and this many bytes of them are kept.
    AtMost(usize),
    /// They are the runner's own.
    Nothing,
}

/// What a wait for a process ends with.
pub enum Event {
    /// The engine has sent this.
    Said(Message),
    /// The process has ended, and all of its messages have been given.
    Ended(ExitStatus),
    /// The deadline has passed.
    Overdue,
}

/// A process with the engine in it. It is killed when this is dropped, with all that it started.
pub struct Process {
    child: Child,
    /// The process and its descendants.
    pub group: Group,
    /// This is `None` once the engine has hung up.
    socket: Option<UnixStream>,
    /// What has come of a line that is not yet whole.
    partial: Vec<u8>,
    messages: VecDeque<Message>,
    output: Output,
    ending: PipeReader,
}

/// Which of a process's files can be read.
struct Readable {
    socket: bool,
    output: bool,
    ending: bool,
}

impl Process {
    /// Starts `command`, whose engine is to play `role`.
    pub fn start(mut command: Command, role: &Role, capture: Capture) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        command.env(Role::VARIABLE, serde_json::to_string(role)?);
        command.stdin(OwnedFd::from(theirs)).process_group(0);
        let most_bytes = if let Capture::AtMost(bytes) = capture { bytes } else { 0 };
        let (output, writer) = Output::new(most_bytes)?;
        if let Capture::AtMost(_) = capture {
            command.stdout(writer.try_clone()?).stderr(writer);
        }
        #[cfg(target_os = "linux")]
        interleavings_core::process::os::kill_with_this_thread(&mut command);
        let (ending, open_until_the_end) = io::pipe()?;
        let child = command.spawn()?;
        let pid = Pid::from_child(&child);
        let process = Self {
            child,
            group: Group::led_by(pid),
            socket: Some(ours),
            partial: Vec::new(),
            messages: VecDeque::new(),
            output,
            ending,
        };
        // The process's own files cannot show its end, since its descendants may keep them open.
        thread::Builder::new().spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            drop(open_until_the_end);
        })?;
        Ok(process)
    }

    /// Asks for a run. If the process has gone, the next wait says so.
    pub fn send(&mut self, request: &RunRequest) -> io::Result<()> {
        let line = wire::encode(request)?;
        if let Some(socket) = &mut self.socket {
            let _ = socket.write_all(&line);
        }
        Ok(())
    }

    /// Waits for the next event, and keeps what is printed meanwhile.
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Event> {
        loop {
            if let Some(message) = self.messages.pop_front() {
                return Ok(Event::Said(message));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Ok(Event::Overdue);
            }
            let readable = self.poll(left)?;
            if readable.output {
                self.output.read();
            }
            if readable.socket {
                self.read_messages();
            } else if readable.ending {
                return Ok(Event::Ended(self.child.wait()?));
            }
        }
    }

    /// What has been printed since the last call.
    pub fn take_output(&mut self) -> io::Result<String> {
        while self.poll(Some(Duration::ZERO))?.output && self.output.read() {}
        Ok(self.output.take())
    }

    fn poll(&self, limit: Option<Duration>) -> io::Result<Readable> {
        let ending = self.ending.as_fd();
        // The end is looked at first, so that all that was sent before it is seen with it.
        let files = [Some(ending), self.socket.as_ref().map(AsFd::as_fd), self.output.pipe()];
        // A closed file would always be ready, so `ending` takes its place.
        let mut polled =
            files.map(|it| PollFd::from_borrowed_fd(it.unwrap_or(ending), PollFlags::IN));
        let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
        retry_on_intr(|| poll(&mut polled, limit.as_ref()))?;
        let [ending, socket, output] =
            std::array::from_fn(|at| files[at].is_some() && !polled[at].revents().is_empty());
        Ok(Readable { socket, output, ending })
    }

    fn read_messages(&mut self) {
        let mut buffer = [0; READ_SIZE];
        let Some(Ok(length @ 1..)) = self.socket.as_mut().map(|it| it.read(&mut buffer)) else {
            self.socket = None;
            return;
        };
        for piece in buffer[..length].split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                // A run that was killed may have left a broken line.
                self.messages.extend(serde_json::from_slice(&self.partial).ok());
                self.partial.clear();
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        groups::kill(self.group.leader);
        // The process may have left its group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
