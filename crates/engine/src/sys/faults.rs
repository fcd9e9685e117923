//! Does to a read or a write on a connection what the run has chosen, under `--faults`.

use std::{
    ffi::c_int,
    os::fd::{BorrowedFd, RawFd},
};

use interleavings_core::executor::Here;
use libc::epoll_event;
use rustix::io::ioctl_fionread;

use super::real::{errno, fail, keeping_errno};
use crate::{
    outside::{Passage, Registration},
    threads::{Transfer, World, hold_requests, intercept, with_world},
};

fn passage(file: RawFd, choose: impl FnOnce(Transfer<'_>) -> Passage) -> Option<Passage> {
    intercept(|mode| with_world(|run, world| Transfer::begin(run, world, file, mode).map(choose)))??
}

/// `call` is given the most bytes that it may move, out of `length`.
fn pass(passage: Option<Passage>, length: usize, call: impl FnOnce(usize) -> isize) -> isize {
    match passage {
        None => call(length),
        Some(Passage::UpTo(most)) => call(length.min(most)),
        Some(Passage::Feigned(count)) => count as isize,
        Some(Passage::Fails(code)) => fail(code),
    }
}

/// Makes a read of up to `length` bytes that will not block. `flags` are those of `recv`.
pub fn reading(
    file: RawFd,
    length: usize,
    flags: c_int,
    read: impl FnOnce(usize) -> isize,
) -> isize {
    // A peek gives what the next read will, so nothing new goes wrong with it.
    let is_peek = flags & libc::MSG_PEEK != 0;
    let mut whole = 0;
    let chosen = passage(file, |transfer| {
        // SAFETY: the caller is using it, and the call fails if it is not open.
        let has_come = ioctl_fionread(unsafe { BorrowedFd::borrow_raw(file) }).unwrap_or(0);
        whole = if is_peek { 0 } else { length.min(has_come as usize) };
        transfer.read(whole)
    });
    let mut count = pass(chosen, length, read);
    if count == 0 && length > 0 && matches!(chosen, Some(Passage::UpTo(_))) {
        count = pass(passage(file, |transfer| transfer.read_end()), 0, |_| 0);
    }
    let is_closed = count == 0 && length > 0 || count < 0 && errno() == libc::ECONNRESET;
    if is_closed || count > 0 && chosen.is_some() && !is_peek {
        let note = |_| {
            with_world(|run, world| match count {
                1.. => {
                    world.connections.count_read(file, count as usize);
                    renew_edge(world, file, (count as usize) < whole);
                }
                _ if world.paths.of(file).is_none() => run.note_calls(Here::Disconnect),
                _ => {}
            })
        };
        keeping_errno(|| intercept(note));
    }
    count
}

/// Makes a write of up to `length` bytes.
pub fn writing(file: RawFd, length: usize, write: impl FnOnce(usize) -> isize) -> isize {
    let chosen = (length > 0).then(|| passage(file, |transfer| transfer.write(length))).flatten();
    let count = pass(chosen, length, write);
    let note = |_| {
        with_world(|run, world| {
            world.connections.count_write(file, count as usize);
            renew_edge(world, file, (count as usize) < length);
            hold_requests(run, world);
        })
    };
    if count > 0 {
        keeping_errno(|| intercept(note));
    }
    count
}

/// After a short read or write, a runtime takes the socket to be spent, and waits for the kernel to
/// say that it is ready again. Registering it anew has the kernel say so.
fn renew_edge(world: &mut World, file: RawFd, is_short: bool) {
    let registration = world.connections.registrations.get(&file).filter(|_| is_short);
    if let Some(&Registration { epoll, events, token }) = registration {
        let mut event = epoll_event { events, u64: token };
        // SAFETY: it is given an event to read. The engine's own call reaches the real function.
        unsafe { epoll_ctl(epoll, libc::EPOLL_CTL_MOD, file, &raw mut event) };
        world.peers.note_news();
    }
}

/// Breaks the connection of a socket that the run knows to be open.
pub fn shut_down(file: RawFd) {
    // SAFETY: it takes integers.
    unsafe { libc::shutdown(file, libc::SHUT_RDWR) };
}

stand_in! { real:
    fn epoll_ctl(epoll: c_int, change: c_int, file: c_int, event: *mut epoll_event) -> c_int {
        let code = real(epoll, change, file, event);
        if code == 0 {
            // SAFETY: the kernel has just accepted these arguments.
            unsafe { note_registration(epoll, change, file, event) };
        }
        code
    }
}

/// Takes note of a call of `epoll_ctl` that has succeeded.
///
/// # Safety
///
/// `event` must be valid for a read, unless the call removes the file.
pub unsafe fn note_registration(epoll: c_int, change: c_int, file: c_int, event: *mut epoll_event) {
    let note = |world: &mut World| {
        let registrations = &mut world.connections.registrations;
        registrations.remove(&file);
        // SAFETY: the same is asked of our caller.
        let event = (change != libc::EPOLL_CTL_DEL).then(|| unsafe { event.read_unaligned() })?;
        let mode = event.events as c_int & (libc::EPOLLET | libc::EPOLLONESHOT);
        let registration = Registration { epoll, events: event.events, token: event.u64 };
        (mode == libc::EPOLLET).then(|| registrations.insert(file, registration))
    };
    intercept(|_| with_world(|run, world| run.config.faults.are_any().then(|| note(world))));
}
