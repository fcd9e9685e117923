//! Calls on a file that is open, apart from plain reads and writes. Each is a place to stop.

#![allow(unknown_lints, reason = "older compilers do not have the next one")]
#![allow(invalid_runtime_symbol_definitions, reason = "the C library's `fcntl` is variadic")]

use std::ffi::{c_int, c_long, c_void};

use libc::off_t;

use super::{
    polling::{counted_if_failed, note_news},
    real::{errno, keeping_errno},
};
use crate::threads::{
    FileUse::{self, Read, Write},
    Mode, Reason, before_file_operation, block, intercept, with_world,
};

/// Lets the run stop this thread before it uses `file`, if that was opened by its path.
pub fn before_use(file: c_int, file_use: FileUse) {
    intercept(|mode| {
        let path = with_world(|_, world| world.paths.of(file))?.filter(|_| mode == Mode::User)?;
        before_file_operation(&[path], file_use);
        Some(())
    });
}

/// Waits until `attempt` no longer finds a lock taken. Whoever looks takes the lock for this thread,
/// since such a lock belongs to the open file or to the process.
fn wait_for_lock(attempt: impl Fn() -> c_int + Send + 'static) {
    let is_settled = move || attempt() == 0 || ![libc::EAGAIN, libc::EACCES].contains(&errno());
    intercept(|_| (!is_settled()).then(|| block(Reason::System(Box::new(is_settled)), None)));
}

/// Gives `code`, once those that wait for a lock will look at it again.
fn after_locking(code: c_int) -> c_int {
    keeping_errno(note_news);
    counted_if_failed(code)
}

/// Defines functions that do no more than use their file.
macro_rules! with_file {
    ($($name:ident($file:ident $(, $argument:ident: $type:ty)+) -> $output:ty = $file_use:ident;)+) => {
        stand_in! { real: $(
            fn $name($file: c_int $(, $argument: $type)+) -> $output {
                before_use($file, $file_use);
                real($file $(, $argument)+)
            }
        )+}
    };
}

with_file! {
    pread(file, buffer: *mut c_void, length: usize, at: off_t) -> isize = Read;
    pread64(file, buffer: *mut c_void, length: usize, at: off_t) -> isize = Read;
    pwrite(file, buffer: *const c_void, length: usize, at: off_t) -> isize = Write;
    pwrite64(file, buffer: *const c_void, length: usize, at: off_t) -> isize = Write;
    ftruncate(file, length: off_t) -> c_int = Write;
    ftruncate64(file, length: off_t) -> c_int = Write;
}

// `fcntl` takes its last argument as a variadic one, which Linux passes as it does a named one.
stand_in! { real:
    fn flock(file: c_int, operation: c_int) -> c_int {
        before_use(file, Write);
        if operation & (libc::LOCK_NB | libc::LOCK_UN) == 0 {
            wait_for_lock(move || real(file, operation | libc::LOCK_NB));
        }
        after_locking(real(file, operation))
    }

    fn fcntl(file: c_int, command: c_int, argument: c_long) -> c_int {
        match command {
            libc::F_GETLK | libc::F_OFD_GETLK => before_use(file, Read),
            libc::F_SETLK | libc::F_OFD_SETLK | libc::F_SETLKW | libc::F_OFD_SETLKW => {
                before_use(file, Write);
                // A lock of the older kind never keeps out another thread of the same process.
                if command == libc::F_OFD_SETLKW {
                    wait_for_lock(move || real(file, libc::F_OFD_SETLK, argument));
                }
                return after_locking(real(file, command, argument));
            }
            _ => {}
        }
        let result = real(file, command, argument);
        if matches!(command, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC) && result >= 0 {
            intercept(|_| with_world(|_, world| world.duplicate(file, result)));
        }
        result
    }

    fn fcntl64(file: c_int, command: c_int, argument: c_long) -> c_int {
        // SAFETY: the arguments are the caller's, and the two are one function on 64 bits.
        unsafe { fcntl(file, command, argument) }
    }

    fn close(file: c_int) -> c_int {
        intercept(|_| with_world(|_, world| world.close(file)));
        real(file)
    }
}
