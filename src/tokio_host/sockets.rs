//! Real sockets, which replay because the kernel delivers a loopback packet as it is sent.
//!
//! The host must know when a run has any, and tokio does not say. So this stands in for the C
//! library's `epoll_ctl`, with which tokio registers each one.

#![expect(unsafe_code)]

use std::{
    cell::RefCell,
    ffi::c_int,
    os::fd::RawFd,
    thread,
    time::{Duration, Instant},
};

pub(super) const ARE_SUPPORTED: bool = true;

/// Longer than the 200 ms for which Linux may hold data back when the peer's window is small.
const LONGEST_FLIGHT: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_micros(200);
/// Tokio's own waker and signal pipe have the tokens below this.
const FIRST_SOCKET_TOKEN: u64 = 2;

#[derive(Clone, Copy)]
struct Socket {
    fd: RawFd,
    is_tcp: bool,
}

#[derive(Default)]
struct Sockets {
    open: Vec<Socket>,
    were_used: bool,
    has_waited_in_vain: bool,
}

thread_local!(static SOCKETS: RefCell<Option<Sockets>> = const { RefCell::new(None) });

/// `None` unless this thread's run has I/O.
fn with_sockets<T>(work: impl FnOnce(&mut Sockets) -> T) -> Option<T> {
    SOCKETS.try_with(|sockets| sockets.borrow_mut().as_mut().map(work)).ok()?
}

pub(super) fn begin_run() {
    SOCKETS.set(Some(Sockets::default()));
}

/// Whether the run had any.
pub(super) fn end_run() -> bool {
    SOCKETS.take().is_some_and(|sockets| sockets.were_used)
}

pub(super) fn are_open() -> bool {
    with_sockets(|sockets| !sockets.open.is_empty()) == Some(true)
}

/// Has TCP deliver what it holds back for a timer of its own, which the run's clock would outrun.
pub(super) fn flush() {
    with_sockets(|Sockets { open, has_waited_in_vain, .. }| {
        let tcp = || open.iter().filter(|socket| socket.is_tcp);
        let is_sending = || tcp().any(|socket| socket.has_bytes(libc::TIOCOUTQ));
        let started = Instant::now();
        while is_sending() {
            tcp().for_each(|socket| _ = turn_on(socket.fd, libc::TCP_QUICKACK));
            // Bytes that the program has left unread may be what holds the rest up.
            let is_backed_up = tcp().any(|socket| socket.has_bytes(libc::FIONREAD));
            *has_waited_in_vain |= started.elapsed() > LONGEST_FLIGHT;
            if is_backed_up || *has_waited_in_vain || !is_sending() {
                return;
            }
            thread::sleep(LOOK_EVERY);
        }
    });
}

impl Socket {
    /// Whether the queue that `request` measures holds any.
    fn has_bytes(&self, request: libc::Ioctl) -> bool {
        let mut count: c_int = 0;
        // SAFETY: both of the requests that this is given write one `int`.
        unsafe { libc::ioctl(self.fd, request, &raw mut count) };
        count > 0
    }
}

/// False unless `fd` is a TCP socket.
fn turn_on(fd: RawFd, option: c_int) -> bool {
    let (on, size): (c_int, _) = (1, size_of::<c_int>() as libc::socklen_t);
    // SAFETY: the call reads one `int`.
    unsafe { libc::setsockopt(fd, libc::IPPROTO_TCP, option, (&raw const on).cast(), size) == 0 }
}

/// # Safety
///
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_ctl(
    epoll: c_int,
    operation: c_int,
    fd: c_int,
    event: *mut libc::epoll_event,
) -> c_int {
    // SAFETY: the caller's arguments go to the system call that this function stands for.
    let result = unsafe { libc::syscall(libc::SYS_epoll_ctl, epoll, operation, fd, event) };
    with_sockets(|sockets| match (operation, result) {
        // SAFETY: the kernel has just read the event.
        (libc::EPOLL_CTL_ADD, 0) if unsafe { event.read_unaligned() }.u64 >= FIRST_SOCKET_TOKEN => {
            // Nagle's algorithm would make the arrival of a small write depend on real time.
            sockets.open.push(Socket { fd, is_tcp: turn_on(fd, libc::TCP_NODELAY) });
            sockets.were_used = true;
        }
        (libc::EPOLL_CTL_DEL, _) => sockets.open.retain(|socket| socket.fd != fd),
        _ => {}
    });
    result as c_int
}
