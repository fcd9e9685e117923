//! Writes to sockets, pipes and files.
//!
//! A write that blocks would wait in the kernel for a reader that cannot run. So it is made in parts,
//! none of which blocks.

use std::{
    ffi::{c_int, c_void},
    os::fd::BorrowedFd,
    slice,
};

use interleavings_core::executor::Here;
use libc::{iovec, msghdr, sockaddr, socklen_t};
use rustix::fs::{FileType, OFlags, Stat, fcntl_getfl, fstat};

use super::{
    connecting::may_reach,
    faults::writing,
    files::before_use,
    footprint::note_change,
    polling::{counted, wait_for_file},
    reading::Parts,
    real::{errno, fail},
    sockets::note_destination,
};
use crate::threads::{FileUse, Mode, Waited, intercept, with_world};

/// The kinds of file on which a write can wait for a thread of the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Socket,
    Pipe,
}

/// Notes that `file` is written to, and tells what it is if that write may block in the run.
pub fn begin_write(file: c_int, flags: c_int) -> Option<Channel> {
    // The command reads the standard streams, so no thread of the run waits on what goes there.
    (file > libc::STDERR_FILENO).then_some(())?;
    before_use(file, FileUse::Write);
    intercept(|_| {
        // SAFETY: the caller is using it, and these calls fail if it is not open.
        let file = unsafe { BorrowedFd::borrow_raw(file) };
        with_world(|run, world| {
            world.peers.note_news();
            // A runtime wakes its own driver through a file that has no type.
            let has_type =
                |status: Stat| FileType::from_raw_mode(status.st_mode) != FileType::Unknown;
            let is_news = world.surveyor.as_ref().is_some_and(|it| !it.has_blind_spot);
            if (run.is_traced() || is_news) && fstat(file).is_ok_and(has_type) {
                run.note_calls(Here::Act);
                world.note_blind_spot();
            }
        });
        let blocks =
            flags & libc::MSG_DONTWAIT == 0 && !fcntl_getfl(file).ok()?.contains(OFlags::NONBLOCK);
        let status = blocks.then(|| fstat(file))?.ok()?;
        match FileType::from_raw_mode(status.st_mode) {
            FileType::Socket => return Some(Channel::Socket),
            FileType::Fifo => return Some(Channel::Pipe),
            FileType::RegularFile => note_change(&status),
            _ => {}
        }
        None
    })?
}

/// Writes at least `least` bytes. `write_from` is given how many are done, and must not block.
fn write_in_parts(file: c_int, least: usize, write_from: impl Fn(usize) -> isize) -> isize {
    let mut done = 0;
    loop {
        let waited = intercept(|mode| {
            let waited = wait_for_file(file, libc::POLLOUT, mode);
            with_world(|_, world| world.peers.note_news());
            waited
        });
        let count = match waited {
            Some(Waited::TimedOut) => fail(libc::EAGAIN),
            Some(Waited::Woken) => write_from(done),
            Some(Waited::Released) | None => {
                let mut file = libc::pollfd { fd: file, events: libc::POLLOUT, revents: 0 };
                // SAFETY: it is given one file, and told so.
                unsafe { libc::poll(&raw mut file, 1, -1) };
                write_from(done)
            }
        };
        match count {
            0.. => done += count as usize,
            _ if errno() == libc::EAGAIN && waited != Some(Waited::TimedOut) => continue,
            _ if done == 0 => return count,
            _ => return done as isize,
        }
        if done >= least {
            return done as isize;
        }
    }
}

/// A socket has room for more than `poll` admits, so `send` is tried before any wait.
fn send_in_parts(file: c_int, least: usize, send_from: impl Fn(usize) -> isize) -> isize {
    match send_from(0) {
        count @ 0.. if count as usize >= least => count,
        count @ 0.. => {
            count
                + write_in_parts(file, least - count as usize, |done| {
                    send_from(count as usize + done)
                })
                .max(0)
        }
        _ if errno() == libc::EAGAIN => write_in_parts(file, least, send_from),
        error => error,
    }
}

stand_in! { real:
    fn write(file: c_int, buffer: *const c_void, length: usize) -> isize {
        counted(match begin_write(file, 0).filter(|_| length > 0) {
            None => writing(file, length, |most| real(file, buffer, most)),
            // SAFETY: the arguments are the caller's, and a `send` with no flags is a `write`.
            Some(Channel::Socket) => return unsafe { send(file, buffer, length, 0) },
            // A pipe that is ready has room for this much.
            Some(Channel::Pipe) => write_in_parts(file, length, |done| {
                real(file, buffer.wrapping_byte_add(done), (length - done).min(libc::PIPE_BUF))
            }),
        })
    }

    fn writev(file: c_int, parts: *const iovec, count: c_int) -> isize {
        // SAFETY: the caller gives this many parts.
        let all = unsafe { Parts::new(parts, count as usize) };
        if all.0.is_empty() || begin_write(file, 0).is_none() {
            return counted(writing(file, all.length(), |most| {
                real(file, all.cut_to(most).as_ref().map_or(parts, Vec::as_ptr), count)
            }));
        }
        // SAFETY: each part is valid for its length.
        let joined = Mode::Engine.during(|| unsafe { joined(all.0) });
        // SAFETY: it is given a buffer and its true length.
        unsafe { write(file, joined.as_ptr().cast(), joined.len()) }
    }

    fn send(file: c_int, buffer: *const c_void, length: usize, flags: c_int) -> isize {
        // SAFETY: the arguments are the caller's, and a `sendto` with no address is a `send`.
        unsafe { sendto(file, buffer, length, flags, std::ptr::null(), 0) }
    }

    fn sendto(
        file: c_int,
        buffer: *const c_void,
        length: usize,
        flags: c_int,
        to: *const sockaddr,
        size: socklen_t,
    ) -> isize {
        // SAFETY: the caller gives an address of this size, or null.
        if !unsafe { may_reach(to, size) } {
            return fail(libc::ENETUNREACH);
        }
        note_socket();
        let may_block = begin_write(file, flags).is_some();
        let count = writing(file, length, |most| {
            let send_from = |done, flags| {
                real(file, buffer.wrapping_byte_add(done), most - done, flags, to, size)
            };
            match may_block {
                false => send_from(0, flags),
                true => send_in_parts(file, most, |done| send_from(done, flags | libc::MSG_DONTWAIT)),
            }
        });
        // SAFETY: the caller gives an address of this size, or null.
        unsafe { note_destination(file, to, size) };
        counted(count)
    }

    fn sendmsg(file: c_int, message: *const msghdr, flags: c_int) -> isize {
        // SAFETY: the caller gives a message, or null.
        let Some(&whole) = (unsafe { message.as_ref() }) else { return real(file, message, flags) };
        // SAFETY: a message has an address of the size that it says, or null.
        if !unsafe { may_reach(whole.msg_name.cast(), whole.msg_namelen) } {
            return fail(libc::ENETUNREACH);
        }
        note_socket();
        // SAFETY: a message has as many parts as it says.
        let all = unsafe { Parts::new(whole.msg_iov, whole.msg_iovlen) };
        let may_block = begin_write(file, flags).is_some();
        let count = writing(file, all.length(), |most| {
            let mut cut = all.cut_to(most);
            let msg_iov = cut.as_mut().map_or(whole.msg_iov, Vec::as_mut_ptr);
            let message = &msghdr { msg_iov, ..whole };
            match may_block {
                false => real(file, message, flags),
                // It ends with the first part, since what goes with a message must not be sent twice.
                true => send_in_parts(file, 0, |_| real(file, message, flags | libc::MSG_DONTWAIT)),
            }
        });
        // SAFETY: as for the address above.
        unsafe { note_destination(file, whole.msg_name.cast(), whole.msg_namelen) };
        counted(count)
    }
}

fn note_socket() {
    intercept(|_| with_world(|_, world| world.peers.has_sockets = true));
}

/// # Safety
///
/// Each part must be valid for reads of its length.
unsafe fn joined(parts: &[iovec]) -> Vec<u8> {
    let filled = parts.iter().filter(|part| part.iov_len > 0);
    // SAFETY: the same is asked of our caller.
    filled
        .flat_map(|part| unsafe { slice::from_raw_parts(part.iov_base.cast::<u8>(), part.iov_len) })
        .copied()
        .collect()
}
