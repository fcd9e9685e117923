//! The system calls that std does not offer.

#![expect(unsafe_code)]

use std::{
    io,
    os::{
        fd::{FromRawFd, RawFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    process::{Command, ExitStatus},
};

#[derive(Clone, Copy)]
pub(super) struct Pid(libc::pid_t);

#[derive(Clone, Copy)]
pub(super) enum Signal {
    Terminate = libc::SIGTERM as isize,
    Kill = libc::SIGKILL as isize,
}

fn checked(code: libc::c_int) -> io::Result<libc::c_int> {
    if code < 0 { Err(io::Error::last_os_error()) } else { Ok(code) }
}

/// Whether the system kills this process when the thread that started it ends.
pub(super) fn die_with_parent(dies: bool) {
    let signal = if dies { libc::SIGKILL } else { 0 };
    // SAFETY: this request takes one integer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) };
}

/// Has the command's process inherit `socket`, and die with this thread.
pub(super) fn bind_to_this_thread(command: &mut Command, socket: RawFd) {
    let parent = std::process::id();
    let prepare = move || {
        die_with_parent(true);
        if std::os::unix::process::parent_id() != parent {
            exit_at_once(1);
        }
        // SAFETY: this request takes one integer.
        checked(unsafe { libc::fcntl(socket, libc::F_SETFD, 0) }).map(drop)
    };
    // SAFETY: `prepare` makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Takes over the socket that [`bind_to_this_thread`] left open. Call it once.
pub(super) fn inherit(socket: RawFd) -> io::Result<UnixStream> {
    // SAFETY: this request takes one integer.
    checked(unsafe { libc::fcntl(socket, libc::F_SETFD, libc::FD_CLOEXEC) })?;
    // SAFETY: it is open, our parent passed it for this purpose, and nothing else here owns it.
    Ok(unsafe { UnixStream::from_raw_fd(socket) })
}

/// `None` in the child, which leads a process group of its own and dies with the parent.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the server runs one test, so its only other thread is libtest's, which is waiting.
    // The manual says that the test's earlier code must leave no thread at work.
    let child = checked(unsafe { libc::fork() })?;
    // SAFETY: it takes integers. Both sides call it, so that neither has to wait for the other.
    unsafe { libc::setpgid(child, child) };
    if child != 0 {
        return Ok(Some(Pid(child)));
    }
    die_with_parent(true);
    Ok(None)
}

/// A campaign may crash thousands of times.
pub(super) fn forbid_core_dumps() {
    // SAFETY: the limit is a valid struct that outlives the call.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
}

/// Runs no destructors or exit handlers, which belong to the process that this one is a copy of.
pub(super) fn exit_at_once(code: i32) -> ! {
    // SAFETY: it takes an integer, and does not return.
    unsafe { libc::_exit(code) }
}

impl Pid {
    /// Signals the process, and whatever it has started.
    pub fn signal_group(self, signal: Signal) {
        for target in [-self.0, self.0] {
            // SAFETY: it takes integers. The pid is still our child's, since that is not reaped.
            unsafe { libc::kill(target, signal as libc::c_int) };
            if matches!(signal, Signal::Terminate) {
                // The second is only for a process that has left its group, and must still die.
                break;
            }
        }
    }

    pub fn wait(self) -> io::Result<ExitStatus> {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the result.
        while let Err(error) = checked(unsafe { libc::waitpid(self.0, &raw mut status, 0) }) {
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(ExitStatus::from_raw(status))
    }
}
