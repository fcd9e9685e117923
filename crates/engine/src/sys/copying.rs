//! Copies inside the kernel, which `io::copy` makes when one end is a pipe.

use std::ffi::{c_int, c_uint};

use libc::{loff_t, off_t, off64_t};

use super::{polling::when_ready, reading::when_readable, writing::begin_write};

/// Makes the copy once neither end would block. `copy` is given how many bytes it may move, since
/// these calls are allowed to move fewer than they were asked to.
fn copy_part(
    from: c_int,
    to: c_int,
    length: usize,
    flags: c_int,
    copy: impl FnOnce(usize) -> isize,
) -> isize {
    let flags = if length == 0 { libc::MSG_DONTWAIT } else { flags };
    when_readable(from, flags, || {
        when_ready(to, libc::POLLOUT, flags, || match begin_write(to, flags) {
            None => copy(length),
            // A pipe or a socket that is ready has room for this much.
            Some(_) => copy(length.min(libc::PIPE_BUF)),
        })
    })
}

stand_in! { real:
    fn splice(
        from: c_int,
        from_offset: *mut loff_t,
        to: c_int,
        to_offset: *mut loff_t,
        length: usize,
        flags: c_uint,
    ) -> isize {
        let waits = if flags & libc::SPLICE_F_NONBLOCK == 0 { 0 } else { libc::MSG_DONTWAIT };
        copy_part(from, to, length, waits, |part| real(from, from_offset, to, to_offset, part, flags))
    }

    fn sendfile(to: c_int, from: c_int, offset: *mut off_t, length: usize) -> isize {
        copy_part(from, to, length, 0, |part| real(to, from, offset, part))
    }

    fn sendfile64(to: c_int, from: c_int, offset: *mut off64_t, length: usize) -> isize {
        copy_part(from, to, length, 0, |part| real(to, from, offset, part))
    }
}
