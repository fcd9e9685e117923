//! The system calls that std does not offer.

#![expect(unsafe_code)]

use std::{
    fs, io, mem,
    os::unix::{
        net::{UnixDatagram, UnixStream},
        prelude::*,
    },
    panic::{AssertUnwindSafe, catch_unwind},
    process::{self, Command, ExitStatus},
    thread,
    time::Duration,
};

use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    process::*,
    thread::{UnshareFlags, gettid, unshare_unsafe},
};

/// How many milliseconds to wait for the threads that the test's earlier code left running.
const MOST_WAITS_FOR_THREADS: u32 = 1_000;

/// A signal that is fatal unless it is ignored, and that tests have no other use for.
const CLIENT_HAS_DIED: Signal = Signal::POWER;

/// A thread that is still at work, if only on its own ending, may hold a lock that a fork would
/// find held for good. Gives the number of threads besides this one and the main one.
pub fn wait_for_other_threads_to_idle() -> u64 {
    let (ours, main) = (gettid().as_raw_pid().to_string(), process::id().to_string());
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
fn bind_to(parent: Pid, signal: Signal) {
    let _ = set_parent_process_death_signal(Some(signal));
    if getppid() != Some(parent) {
        exit_at_once(1);
    }
}

/// Whether a copy lives on when its client dies. Only its main thread could undo [`bind_to`].
pub fn outlive_client(outlives: bool) {
    let action = if outlives { libc::SIG_IGN } else { libc::SIG_DFL };
    // SAFETY: neither of these is a handler to be called.
    unsafe { libc::signal(CLIENT_HAS_DIED.as_raw(), action) };
}

/// Has the command's process inherit `socket`, and die with this thread.
pub fn bind_to_this_thread(command: &mut Command, socket: UnixStream) {
    let parent = getpid();
    let prepare = move || {
        bind_to(parent, CLIENT_HAS_DIED);
        Ok(fcntl_setfd(&socket, FdFlags::empty())?)
    };
    // SAFETY: `prepare` makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Takes over the socket that [`bind_to_this_thread`] left open, and passes it on to no program.
///
/// # Safety
///
/// Nothing else in this process may own or use `socket`.
pub unsafe fn inherit(socket: RawFd) -> Option<UnixStream> {
    // SAFETY: the caller gives it to us, and the first call shows that it is open.
    unsafe {
        fcntl_setfd(BorrowedFd::borrow_raw(socket), FdFlags::CLOEXEC).ok()?;
        Some(UnixStream::from_raw_fd(socket))
    }
}

/// Does `work` in a child, which leads a process group of its own and dies with this thread.
///
/// # Safety
///
/// No other thread may be at work, since a lock that it held would stay held in the child. `work`
/// must borrow nothing from another thread's stack, which the child's C library reuses.
pub unsafe fn fork(work: impl FnOnce() -> io::Result<()>) -> io::Result<Pid> {
    let parent = getpid();
    // SAFETY: the caller has seen to the other threads.
    let child = match unsafe { libc::fork() } {
        ..0 => return Err(io::Error::last_os_error()),
        child => Pid::from_raw(child),
    };
    // Both sides do this, so that neither has to wait for the other.
    let _ = setpgid(child, child);
    child.map(Ok).unwrap_or_else(|| {
        bind_to(parent, Signal::KILL);
        outlive_client(false);
        do_and_exit(work)
    })
}

pub fn do_and_exit(work: impl FnOnce() -> io::Result<()>) -> ! {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if let Ok(Err(error)) = &outcome {
        eprintln!("interleavings: {error}");
    }
    exit_at_once(if matches!(outcome, Ok(Ok(()))) { 0 } else { 1 })
}

/// Runs no destructors or exit handlers, which belong to the process that this one is a copy of.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: it takes an integer, and does not return.
    unsafe { libc::_exit(code) }
}

/// Kills a process that has not been waited for, and whatever it has started.
pub fn kill_group(leader: Pid) {
    let _ = kill_process_group(leader, Signal::KILL);
    // It may have left its group.
    let _ = kill_process(leader, Signal::KILL);
}

pub fn wait(child: Pid) -> io::Result<ExitStatus> {
    let ended = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    Ok(ExitStatus::from_raw(ended.map_or(0, |(_, status)| status.as_raw())))
}

/// Makes standard output the same file as standard error.
pub fn merge_streams() {
    // SAFETY: it takes integers, and leaves both files open.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` could take open files from under their owners.
    Ok(unsafe { unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// The loopback device of a new network is down.
pub fn bring_up_loopback() -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: it is a struct of C's, for which zeroes are valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: this request reads one `ifreq`.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) } {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
