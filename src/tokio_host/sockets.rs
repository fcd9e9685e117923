//! Real sockets, which replay because the kernel delivers a loopback packet as it is sent.
//!
//! The host must know when a run has any, and tokio does not say. So this stands in for the C
//! library's `epoll_ctl`, with which tokio registers each one.

#![expect(unsafe_code)]

use std::{
    cell::RefCell,
    ffi::c_int,
    os::fd::{AsRawFd, BorrowedFd},
    thread,
    time::{Duration, Instant},
};

use rustix::{io::ioctl_fionread, net::sockopt};

pub(super) const ARE_SUPPORTED: bool = true;

/// This is longer than the 200 ms for which Linux may hold data back when the peer's window is small.
const LONGEST_FLIGHT: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_micros(200);
/// Tokio's own waker and signal pipe have the tokens below this.
const FIRST_SOCKET_TOKEN: u64 = 2;

#[derive(Clone, Copy)]
struct Socket {
    /// Tokio takes a socket out of its `epoll` before it closes it, and then this is dropped.
    fd: BorrowedFd<'static>,
    is_tcp: bool,
}

#[derive(Default)]
struct Sockets {
    open: Vec<Socket>,
    were_used: bool,
    has_waited_in_vain: bool,
}

thread_local!(static SOCKETS: RefCell<Option<Sockets>> = const { RefCell::new(None) });

/// Lends the run's sockets to `work`. Gives `None` unless this thread's run has I/O.
fn with_sockets<T>(work: impl FnOnce(&mut Sockets) -> T) -> Option<T> {
    SOCKETS.try_with(|sockets| sockets.borrow_mut().as_mut().map(work)).ok()?
}

pub(super) fn begin_run() {
    SOCKETS.set(Some(Sockets::default()));
}

/// Forgets the run's sockets, and tells whether the run had any.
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
        let is_sending = || tcp().any(|socket| socket.has_unsent_bytes());
        let started = Instant::now();
        while is_sending() {
            tcp().for_each(|socket| _ = sockopt::set_tcp_quickack(socket.fd, true));
            // Bytes that the program has left unread may be what holds the rest up.
            let is_backed_up = tcp().any(|socket| matches!(ioctl_fionread(socket.fd), Ok(1..)));
            *has_waited_in_vain |= started.elapsed() > LONGEST_FLIGHT;
            if is_backed_up || *has_waited_in_vain || !is_sending() {
                return;
            }
            thread::sleep(LOOK_EVERY);
        }
    });
}

impl Socket {
    fn has_unsent_bytes(&self) -> bool {
        let mut count: c_int = 0;
        // SAFETY: this request, which rustix does not offer, writes one `int`.
        unsafe { libc::ioctl(self.fd.as_raw_fd(), libc::TIOCOUTQ, &raw mut count) };
        count > 0
    }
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
            // SAFETY: the kernel has just taken it, and it stays open while it is in the list.
            let fd = unsafe { BorrowedFd::borrow_raw(fd) };
            // Nagle's algorithm would make the arrival of a small write depend on real time.
            let is_tcp = sockopt::set_tcp_nodelay(fd, true).is_ok();
            sockets.open.push(Socket { fd, is_tcp });
            sockets.were_used = true;
        }
        (libc::EPOLL_CTL_DEL, _) => sockets.open.retain(|socket| socket.fd.as_raw_fd() != fd),
        _ => {}
    });
    result as c_int
}
