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
const MOST_WAITS_FOR_THREADS: u32 = 5_000;

/// A signal that is fatal unless it is ignored, and that tests have no other use for.
const CLIENT_HAS_DIED: Signal = Signal::POWER;

/// Waits until it is safe to [`fork`], and gives the number of threads besides this one and the main
/// one.
///
/// # Errors
///
/// If another thread is still at work after some seconds. It may hold a lock, if only to end itself,
/// and a fork would find that lock held for good.
pub fn wait_for_other_threads_to_idle() -> io::Result<u64> {
    let mut waits = 0;
    loop {
        let others = OtherThread::all()?;
        let Some(OtherThread { name, .. }) = others.iter().find(|thread| thread.is_running) else {
            return Ok(others.iter().filter(|thread| !thread.is_main).count() as u64);
        };
        if waits == MOST_WAITS_FOR_THREADS {
            return Err(io::Error::other(format!(
                "a thread that the test started earlier, `{name}`, is still running, so it is not \
                 safe to fork. End that thread first, or start it inside the body."
            )));
        }
        waits += 1;
        thread::sleep(Duration::from_millis(1));
    }
}

struct OtherThread {
    name: String,
    is_main: bool,
    is_running: bool,
}

impl OtherThread {
    /// The threads of this process, apart from the caller's.
    fn all() -> io::Result<Vec<Self>> {
        let (ours, main) = (gettid().as_raw_pid().to_string(), process::id().to_string());
        let folders = fs::read_dir("/proc/self/task")?.flatten();
        let read = |folder: fs::DirEntry| {
            // A thread that has just ended has no status.
            let status = fs::read(folder.path().join("status")).ok()?;
            let status = String::from_utf8_lossy(&status);
            Some(Self {
                name: status.lines().next()?.strip_prefix("Name:\t")?.to_owned(),
                is_main: folder.file_name() == *main,
                is_running: status.contains("\nState:\tR"),
            })
        };
        Ok(folders.filter(|folder| folder.file_name() != *ours).filter_map(read).collect())
    }
}

/// Has the system send `signal` to this new process when the thread of `parent` that made it ends.
fn bind_to(parent: Pid, signal: Signal) {
    let _ = set_parent_process_death_signal(Some(signal));
    if getppid() != Some(parent) {
        exit_at_once(1);
    }
}

/// Sets whether this copy of the test lives on when the process that started it dies. This ignores
/// the signal, since only the main thread could undo `bind_to`.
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

/// Has the system kill the command's process when this thread ends.
pub fn kill_with_this_thread(command: &mut Command) {
    let parent = getpid();
    let prepare = move || {
        bind_to(parent, Signal::KILL);
        Ok(())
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
    // Both parent and child set the group, so that neither has to wait for the other.
    let _ = setpgid(child, child);
    child.map(Ok).unwrap_or_else(|| {
        bind_to(parent, Signal::KILL);
        outlive_client(false);
        do_and_exit(work)
    })
}

/// Does `work` and ends the process, with a status that says whether it went well.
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
    // The leader may have left its group.
    let _ = kill_process(leader, Signal::KILL);
}

/// Waits for `child` to end.
pub fn wait(child: Pid) -> io::Result<ExitStatus> {
    let ended = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    Ok(ExitStatus::from_raw(ended.map_or(0, |(_, status)| status.as_raw())))
}

/// Makes standard output the same file as standard error.
pub fn merge_streams() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdout(io::stderr())?)
}

/// Moves this process into new `namespaces`.
pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` could take open files from under their owners.
    Ok(unsafe { unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// Turns on the loopback device, which is down in a new network.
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
