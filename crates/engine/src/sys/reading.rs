//! Reads from sockets and pipes.

use std::ffi::{c_int, c_void};

use libc::{iovec, msghdr, sockaddr, socklen_t};

use super::polling::{counted, when_ready};
use crate::threads::intercept;

/// Makes the call once it would not block. `flags` are those of `recv`.
pub fn when_readable<T: From<i8> + Ord>(file: c_int, flags: c_int, call: impl FnOnce() -> T) -> T {
    counted(when_ready(file, libc::POLLIN, flags, call))
}

stand_in! { real:
    fn read(file: c_int, buffer: *mut c_void, length: usize) -> isize {
        let flags = if length == 0 { libc::MSG_DONTWAIT } else { 0 };
        when_readable(file, flags, || real(file, buffer, length))
    }

    fn readv(file: c_int, parts: *const iovec, count: c_int) -> isize {
        when_readable(file, 0, || real(file, parts, count))
    }

    fn recv(file: c_int, buffer: *mut c_void, length: usize, flags: c_int) -> isize {
        let wants_all =
            flags & (libc::MSG_WAITALL | libc::MSG_PEEK | libc::MSG_DONTWAIT) == libc::MSG_WAITALL;
        if !wants_all || intercept(|_| super::sockets::is_stream(file)) != Some(true) {
            return when_readable(file, flags, || real(file, buffer, length, flags));
        }
        // The kernel would wait for the rest, which another thread of the run may have yet to send.
        let mut done = 0;
        while done < length {
            let read_more = || {
                real(
                    file,
                    buffer.wrapping_byte_add(done),
                    length - done,
                    flags & !libc::MSG_WAITALL,
                )
            };
            match when_readable(file, flags, read_more) {
                count @ 1.. => done += count as usize,
                error if done == 0 => return error,
                _ => break,
            }
        }
        done as isize
    }

    fn recvfrom(
        file: c_int,
        buffer: *mut c_void,
        length: usize,
        flags: c_int,
        from: *mut sockaddr,
        size: *mut socklen_t,
    ) -> isize {
        when_readable(file, flags, || real(file, buffer, length, flags, from, size))
    }

    fn recvmsg(file: c_int, message: *mut msghdr, flags: c_int) -> isize {
        when_readable(file, flags, || real(file, message, flags))
    }
}
