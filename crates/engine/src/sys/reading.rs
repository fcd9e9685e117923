//! Reads from sockets, pipes and files.

use std::{
    ffi::{c_int, c_void},
    slice,
};

use libc::{iovec, msghdr, sockaddr, socklen_t};

use super::{
    faults::reading,
    files::before_use,
    polling::{counted, when_ready},
};
use crate::threads::{FileUse, intercept};

/// Makes the call once it would not block. `flags` are those of `recv`.
pub fn when_readable<T: From<i8> + Ord>(file: c_int, flags: c_int, call: impl FnOnce() -> T) -> T {
    counted(when_ready(file, libc::POLLIN, flags, call))
}

/// The same, for a read of up to `length` bytes. `read` is given how many it may take.
fn receive(file: c_int, length: usize, flags: c_int, read: impl FnOnce(usize) -> isize) -> isize {
    when_readable(file, flags, || reading(file, length, flags, read))
}

/// The buffers of a call that takes several.
pub struct Parts<'a>(pub &'a [iovec]);

impl Parts<'_> {
    /// # Safety
    ///
    /// `parts` must be valid for `count` reads, unless that is out of range or `parts` is null.
    pub unsafe fn new(parts: *const iovec, count: usize) -> Self {
        let is_valid = !parts.is_null() && count <= libc::UIO_MAXIOV as usize;
        // SAFETY: the same is asked of our caller.
        Self(if is_valid { unsafe { slice::from_raw_parts(parts, count) } } else { &[] })
    }

    pub fn length(&self) -> usize {
        self.0.iter().fold(0, |sum, part| sum.saturating_add(part.iov_len))
    }

    /// The buffers for the first `most` bytes, unless that is all of them.
    pub fn cut_to(&self, mut most: usize) -> Option<Vec<iovec>> {
        let is_cut = most < self.length();
        let cut = |part: &iovec| {
            let iov_len = part.iov_len.min(most);
            most -= iov_len;
            iovec { iov_len, ..*part }
        };
        is_cut.then(|| self.0.iter().map(cut).collect())
    }
}

stand_in! { real:
    fn read(file: c_int, buffer: *mut c_void, length: usize) -> isize {
        before_use(file, FileUse::Read);
        let flags = if length == 0 { libc::MSG_DONTWAIT } else { 0 };
        receive(file, length, flags, |most| real(file, buffer, most))
    }

    fn readv(file: c_int, parts: *const iovec, count: c_int) -> isize {
        before_use(file, FileUse::Read);
        // SAFETY: the caller gives this many parts.
        let all = unsafe { Parts::new(parts, count as usize) };
        receive(file, all.length(), 0, |most| {
            real(file, all.cut_to(most).as_ref().map_or(parts, Vec::as_ptr), count)
        })
    }

    fn recv(file: c_int, buffer: *mut c_void, length: usize, flags: c_int) -> isize {
        let wants_all =
            flags & (libc::MSG_WAITALL | libc::MSG_PEEK | libc::MSG_DONTWAIT) == libc::MSG_WAITALL;
        if !wants_all || intercept(|_| super::sockets::is_stream(file)) != Some(true) {
            return receive(file, length, flags, |most| real(file, buffer, most, flags));
        }
        // The kernel would wait for the rest, which another thread of the run may have yet to send.
        let mut done = 0;
        while done < length {
            let read_more =
                |most| real(file, buffer.wrapping_byte_add(done), most, flags & !libc::MSG_WAITALL);
            match receive(file, length - done, flags, read_more) {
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
        receive(file, length, flags, |most| real(file, buffer, most, flags, from, size))
    }

    fn recvmsg(file: c_int, message: *mut msghdr, flags: c_int) -> isize {
        // SAFETY: the caller gives a message, which has as many parts as it says, or null.
        let Some(all) = (unsafe { message.as_ref().map(|it| Parts::new(it.msg_iov, it.msg_iovlen)) })
        else {
            return real(file, message, flags);
        };
        receive(file, all.length(), flags, |most| {
            let Some(mut cut) = all.cut_to(most) else { return real(file, message, flags) };
            // SAFETY: the call writes to the message, so we may too. It gets its own parts back.
            unsafe {
                let parts = std::mem::replace(&mut (*message).msg_iov, cut.as_mut_ptr());
                let count = real(file, message, flags);
                (*message).msg_iov = parts;
                count
            }
        })
    }
}
