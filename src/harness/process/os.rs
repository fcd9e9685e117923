//! The system calls that std does not offer.

#![expect(unsafe_code)]

use std::{
    fs, io,
    os::{
        fd::{FromRawFd, RawFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt, parent_id},
        },
    },
    panic::{AssertUnwindSafe, catch_unwind},
    process::{self, Command, ExitStatus},
    thread,
    time::Duration,
};

/// How many milliseconds to wait for the threads that the test's earlier code left running.
const MOST_WAITS_FOR_THREADS: u32 = 1_000;

/// A signal that is fatal unless it is ignored, and that tests have no other use for.
const CLIENT_HAS_DIED: libc::c_int = libc::SIGPWR;

/// A process that leads a group.
#[derive(Clone, Copy)]
pub(super) struct Pid(libc::pid_t);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    Terminate = libc::SIGTERM as isize,
    Kill = libc::SIGKILL as isize,
}

fn checked(code: libc::c_int) -> io::Result<libc::c_int> {
    if code < 0 { Err(io::Error::last_os_error()) } else { Ok(code) }
}

fn thread_id() -> u32 {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

pub(super) fn is_main_thread() -> bool {
    thread_id() == process::id()
}

/// A thread that is still at work, if only on its own ending, may hold a lock that a fork would
/// find held for good. Gives the number of threads besides this one and the main one.
pub(super) fn wait_for_other_threads_to_idle() -> u64 {
    let (ours, main) = (thread_id().to_string(), process::id().to_string());
    let others = || {
        let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        threads.filter(|thread| thread.file_name() != *ours)
    };
    let is_running = |thread: fs::DirEntry| {
        let status = fs::read_to_string(thread.path().join("status"));
        status.is_ok_and(|status| status.contains("\nState:\tR"))
    };
    for _ in (0..MOST_WAITS_FOR_THREADS).take_while(|_| others().any(is_running)) {
        thread::sleep(Duration::from_millis(1));
    }
    others().filter(|thread| thread.file_name() != *main).count() as u64
}

/// Has the system send `signal` to this new process when the thread of `parent` that made it ends.
fn bind_to(parent: u32, signal: libc::c_int) {
    // SAFETY: this request takes one integer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) };
    if parent_id() != parent {
        exit_at_once(1);
    }
}

/// Whether a copy lives on when its client dies. Only its main thread could undo [`bind_to`].
pub(super) fn outlive_client(outlives: bool) {
    // SAFETY: neither of these is a handler to be called.
    unsafe { libc::signal(CLIENT_HAS_DIED, if outlives { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Has the command's process inherit `socket`, and die with this thread.
pub(super) fn bind_to_this_thread(command: &mut Command, socket: RawFd) {
    let parent = process::id();
    let prepare = move || {
        bind_to(parent, CLIENT_HAS_DIED);
        close_on_exec(socket, false)
    };
    // SAFETY: `prepare` makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

pub(super) fn close_on_exec(file: RawFd, closes: bool) -> io::Result<()> {
    let flags = if closes { libc::FD_CLOEXEC } else { 0 };
    // SAFETY: this request takes one integer.
    checked(unsafe { libc::fcntl(file, libc::F_SETFD, flags) }).map(drop)
}

/// Takes over the socket that [`bind_to_this_thread`] left open. Call it once.
pub(super) fn inherit(socket: RawFd) -> UnixStream {
    // SAFETY: it is open, our parent passed it for this purpose, and nothing else here owns it.
    unsafe { UnixStream::from_raw_fd(socket) }
}

/// Does `work` in a child, which leads a process group of its own and dies with this thread.
///
/// Call it on the test's own thread. The child's C library reuses the stacks of the others.
pub(super) fn fork(work: impl FnOnce() -> io::Result<()>) -> io::Result<Pid> {
    let parent = process::id();
    // SAFETY: the server runs one test, so its only other thread is libtest's, which is waiting.
    // The manual says that the test's earlier code must leave no thread at work.
    let child = checked(unsafe { libc::fork() })?;
    // SAFETY: it takes integers. Both sides call it, so that neither has to wait for the other.
    unsafe { libc::setpgid(child, child) };
    if child == 0 {
        bind_to(parent, libc::SIGKILL);
        outlive_client(false);
        do_and_exit(work);
    }
    Ok(Pid(child))
}

pub(super) fn do_and_exit(work: impl FnOnce() -> io::Result<()>) -> ! {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if let Ok(Err(error)) = &outcome {
        eprintln!("interleavings: {error}");
    }
    exit_at_once(if matches!(outcome, Ok(Ok(()))) { 0 } else { 1 })
}

/// A campaign may crash thousands of times.
pub(super) fn forbid_core_dumps() {
    // Only a limit of 1 stops dumps that are piped to a program. If it is refused, ours is 0.
    // SAFETY: the limit is a valid struct that outlives the call.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 1, rlim_max: 1 }) };
}

/// Runs no destructors or exit handlers, which belong to the process that this one is a copy of.
pub(super) fn exit_at_once(code: i32) -> ! {
    // SAFETY: it takes an integer, and does not return.
    unsafe { libc::_exit(code) }
}

impl From<u32> for Pid {
    fn from(id: u32) -> Self {
        Self(id as libc::pid_t)
    }
}

impl Pid {
    /// Signals the process, and whatever it has started. It must not have been waited for.
    pub fn signal(self, signal: Signal) {
        // SAFETY: it takes integers. Until it is waited for, the id cannot be another process's.
        let send = |target| unsafe { libc::kill(target, signal as libc::c_int) };
        send(-self.0);
        if signal == Signal::Kill {
            // It may have left its group, and must still die.
            send(self.0);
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
