//! `poll`, `select` and `epoll`, and the wait for one file that reads and writes share.

use std::{
    ffi::{c_int, c_short},
    os::fd::BorrowedFd,
    slice,
    time::Duration,
};

use libc::{epoll_event, fd_set, nfds_t, pollfd, sigset_t, timespec, timeval};
use rustix::{
    fs::{OFlags, fcntl_getfl},
    net::sockopt::{Timeout, socket_timeout},
};

use super::{
    real::{fail, keeping_errno},
    time::read_time,
};
use crate::threads::{Mode, Reason, Waited, block, count_attempt, intercept, with_world};

fn is_any_ready(files: &mut [pollfd]) -> bool {
    // SAFETY: the call is given the slice's true length. The engine's own reaches the real function.
    unsafe { poll(files.as_mut_ptr(), files.len() as nfds_t, 0) != 0 }
}

/// Waits until one of `files` is ready. Another thread may have got to it first, so it looks again.
fn wait_for_any(mut files: Vec<pollfd>, timeout: Option<Duration>, mode: Mode) -> Waited {
    let now = || with_world(|run, _| run.clock.now()).unwrap_or_default();
    let deadline = timeout.map(|timeout| now().saturating_add(timeout));
    while !is_any_ready(&mut files) {
        if timeout == Some(Duration::ZERO) {
            note_nothing_there(mode);
            return Waited::TimedOut;
        }
        let mut files = files.clone();
        let left = deadline.map(|deadline| deadline.saturating_sub(now()));
        match block(Reason::System(Box::new(move || is_any_ready(&mut files))), left) {
            Waited::Woken => {}
            other => return other,
        }
    }
    Waited::Woken
}

/// A runtime looks at its sockets between steps, which is no spinning.
fn note_nothing_there(mode: Mode) {
    if mode == Mode::User {
        count_attempt();
    }
}

/// Gives `result`. A call that has failed or moved nothing may be in a loop that waits for a thread.
pub fn counted<T: From<i8> + Ord>(result: T) -> T {
    if result <= T::from(0) {
        keeping_errno(|| intercept(note_nothing_there));
    }
    result
}

/// The same, for a call that gives 0 when it succeeds.
pub fn counted_if_failed(code: c_int) -> c_int {
    if code < 0 { counted(code) } else { code }
}

/// Waits until a call that blocks on `file` would not. `events` is `POLLIN` or `POLLOUT`.
///
/// It gives `Woken` at once for a file on which calls do not block.
pub fn wait_for_file(file: c_int, events: c_short, mode: Mode) -> Waited {
    let mut files = [pollfd { fd: file, events, revents: 0 }];
    if file < 0 || is_any_ready(&mut files) {
        return Waited::Woken;
    }
    // SAFETY: `poll` has just found it open, and the caller is using it.
    let borrowed = unsafe { BorrowedFd::borrow_raw(file) };
    let (wrong_way, limit) = match events {
        libc::POLLIN => (OFlags::WRONLY, Timeout::Recv),
        _ => (OFlags::RDONLY, Timeout::Send),
    };
    let blocks =
        |flags: OFlags| !flags.contains(OFlags::NONBLOCK) && flags & OFlags::RWMODE != wrong_way;
    if !fcntl_getfl(borrowed).is_ok_and(blocks) {
        return Waited::Woken;
    }
    wait_for_any(files.into(), socket_timeout(borrowed, limit).ok().flatten(), mode)
}

/// Makes the call once it would not block on `file`. `flags` are those of `recv` and `send`.
pub fn when_ready<T: From<i8>>(
    file: c_int,
    events: c_short,
    flags: c_int,
    call: impl FnOnce() -> T,
) -> T {
    let wait = |mode| (flags & libc::MSG_DONTWAIT == 0).then(|| wait_for_file(file, events, mode));
    if intercept(wait) == Some(Some(Waited::TimedOut)) { fail(libc::EAGAIN) } else { call() }
}

/// Whether the run has done the waiting, so that the real call need only look.
fn has_waited(files: impl FnOnce() -> Vec<pollfd>, timeout: Option<Duration>) -> bool {
    intercept(|mode| wait_for_any(files(), timeout, mode))
        .is_some_and(|waited| waited != Waited::Released)
}

fn millis(timeout: c_int) -> Option<Duration> {
    timeout.try_into().ok().map(Duration::from_millis)
}

/// An `epoll` is itself a file that is ready when it has events.
fn has_waited_for_epoll(epoll: c_int, timeout: c_int) -> bool {
    let is_a_drivers_look = timeout == 0 && Mode::current() == Mode::Runtime;
    is_a_drivers_look
        || has_waited(
            || vec![pollfd { fd: epoll, events: libc::POLLIN, revents: 0 }],
            millis(timeout),
        )
}

/// # Safety
///
/// `files` must be valid for `count` reads.
unsafe fn copied(files: *const pollfd, count: nfds_t) -> Vec<pollfd> {
    if count == 0 {
        Vec::new()
    } else {
        // SAFETY: the same is asked of our caller.
        unsafe { slice::from_raw_parts(files, count as usize) }.to_vec()
    }
}

stand_in! { real:
    fn poll(files: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
        // SAFETY: the caller gives this many.
        let has_waited = has_waited(|| unsafe { copied(files, count) }, millis(timeout));
        real(files, count, if has_waited { 0 } else { timeout })
    }

    fn ppoll(
        files: *mut pollfd,
        count: nfds_t,
        timeout: *const timespec,
        mask: *const sigset_t,
    ) -> c_int {
        // SAFETY: the caller gives this many, and a time to read or null.
        let has_waited = unsafe { has_waited(|| copied(files, count), read_time(timeout)) };
        let no_time = timespec { tv_sec: 0, tv_nsec: 0 };
        real(files, count, if has_waited { &raw const no_time } else { timeout }, mask)
    }

    fn select(
        count: c_int,
        reads: *mut fd_set,
        writes: *mut fd_set,
        errors: *mut fd_set,
        timeout: *mut timeval,
    ) -> c_int {
        let files = || {
            let sets = [(reads, libc::POLLIN), (writes, libc::POLLOUT), (errors, libc::POLLPRI)];
            let wanted = (0..count)
                .flat_map(|fd| sets.map(|(set, events)| (set, pollfd { fd, events, revents: 0 })));
            let is_set = |(set, file): &(*mut fd_set, pollfd)| {
                // SAFETY: the caller gives sets of `count` files, or null.
                !set.is_null() && unsafe { libc::FD_ISSET(file.fd, *set) }
            };
            wanted.filter(is_set).map(|(_, file)| file).collect()
        };
        // SAFETY: the caller gives a time to read, or null.
        let time = unsafe { timeout.as_ref() };
        let time = time.map(|time| {
            Duration::from_secs(time.tv_sec.max(0) as u64)
                + Duration::from_micros(time.tv_usec.max(0) as u64)
        });
        let mut no_time = timeval { tv_sec: 0, tv_usec: 0 };
        real(
            count,
            reads,
            writes,
            errors,
            if has_waited(files, time) { &raw mut no_time } else { timeout },
        )
    }

    fn epoll_wait(epoll: c_int, events: *mut epoll_event, most: c_int, timeout: c_int) -> c_int {
        real(epoll, events, most, if has_waited_for_epoll(epoll, timeout) { 0 } else { timeout })
    }

    fn epoll_pwait(
        epoll: c_int,
        events: *mut epoll_event,
        most: c_int,
        timeout: c_int,
        mask: *const sigset_t,
    ) -> c_int {
        real(
            epoll,
            events,
            most,
            if has_waited_for_epoll(epoll, timeout) { 0 } else { timeout },
            mask,
        )
    }
}

/// Has the run look again at what is ready.
pub fn note_news() {
    intercept(|_| with_world(|_, world| world.peers.note_news()));
}
