//! Calls that name a file or a folder by its path. Each is a place to stop.

#![allow(unknown_lints, reason = "older compilers do not have the next one")]
#![allow(invalid_runtime_symbol_definitions, reason = "the C library's `open` is variadic")]

use std::{
    env,
    ffi::{CStr, OsStr, c_char, c_int, c_uint},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use libc::{AT_FDCWD, DIR, mode_t};

use super::{
    footprint::{follow_the_clock, making},
    polling::counted_if_failed,
    real::keeping_errno,
};
use crate::threads::{
    FileUse::{self, Entry, List, Read, Write},
    Mode, PathId, before_file_operation, intercept, with_world,
};

/// A path as the C library takes it: a string, and the open folder from which it leads.
#[derive(Clone, Copy)]
struct At(c_int, *const c_char);

impl At {
    /// # Safety
    ///
    /// The path must be null or a C string.
    unsafe fn id(self) -> Option<PathId> {
        let Self(folder, path) = self;
        // SAFETY: the same is asked of our caller.
        let bytes = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?.to_bytes();
        let path = Path::new(OsStr::from_bytes(bytes));
        let start = match folder {
            _ if path.is_absolute() => PathId::default(),
            AT_FDCWD => PathId::default().join(&env::current_dir().ok()?),
            _ => with_world(|_, world| world.paths.of(folder))??,
        };
        Some(start.join(path))
    }
}

/// Lets the run stop this thread before it uses `paths`. Gives the name of the first.
///
/// # Safety
///
/// Each path must be null or a C string.
unsafe fn before(paths: &[At], file_use: FileUse) -> Option<PathId> {
    intercept(|mode| {
        // SAFETY: the same is asked of our caller.
        let ids = Vec::from_iter(paths.iter().filter_map(|path| unsafe { path.id() }));
        let first = *ids.first()?;
        if mode == Mode::User {
            before_file_operation(&ids, file_use);
        }
        Some(first)
    })?
}

/// # Safety
///
/// The path must be null or a C string.
unsafe fn opening(path: At, flags: c_int, open: impl FnOnce() -> c_int) -> c_int {
    let (creates, truncates) = (flags & libc::O_CREAT != 0, flags & libc::O_TRUNC != 0);
    // SAFETY: the same is asked of our caller.
    let (id, file) = unsafe {
        let id = before(
            &[path],
            if creates {
                Entry
            } else if truncates {
                Write
            } else {
                Read
            },
        );
        (id, if creates && path.0 == AT_FDCWD { making(path.1, open) } else { open() })
    };
    if let Some(id) = id.filter(|_| file >= 0) {
        keeping_errno(|| intercept(|_| with_world(|_, world| world.paths.open(file, id))));
    }
    counted_if_failed(file)
}

/// Defines functions that do no more than use their paths.
macro_rules! with_paths {
    ($($name:ident($($argument:ident: $type:ty),+) $file_use:ident $paths:expr;)+) => {
        stand_in! { real: $(
            fn $name($($argument: $type),+) -> c_int {
                // SAFETY: the caller gives C strings.
                unsafe { before(&$paths, $file_use) };
                counted_if_failed(real($($argument),+))
            }
        )+}
    };
}

type Text = *const c_char;

with_paths! {
    access(path: Text, how: c_int) Read [At(AT_FDCWD, path)];
    unlink(path: Text) Entry [At(AT_FDCWD, path)];
    unlinkat(folder: c_int, path: Text, flags: c_int) Entry [At(folder, path)];
    rmdir(path: Text) Entry [At(AT_FDCWD, path)];
    rename(old: Text, new: Text) Entry [At(AT_FDCWD, new), At(AT_FDCWD, old)];
    renameat(from: c_int, old: Text, to: c_int, new: Text) Entry [At(to, new), At(from, old)];
    link(old: Text, new: Text) Entry [At(AT_FDCWD, new)];
    linkat(from: c_int, old: Text, to: c_int, new: Text, flags: c_int) Entry [At(to, new)];
    symlink(target: Text, path: Text) Entry [At(AT_FDCWD, path)];
}

/// Defines the forms of `stat`. An older C library has them only as macros.
macro_rules! stats {
    ($($name:ident with $flags:expr;)+) => {
        stand_in! { real: $(
            fn $name(path: Text, result: *mut libc::stat) -> c_int {
                // SAFETY: the arguments are the caller's, and these are all one call on 64 bits.
                counted_if_failed(unsafe {
                    before(&[At(AT_FDCWD, path)], Read);
                    libc::syscall(libc::SYS_newfstatat, AT_FDCWD, path, result, $flags) as c_int
                })
            }
        )+}
    };
}

stats! {
    stat with 0;
    stat64 with 0;
    lstat with libc::AT_SYMLINK_NOFOLLOW;
    lstat64 with libc::AT_SYMLINK_NOFOLLOW;
}

// `open` takes its mode as a variadic argument, which Linux passes as it does a named one.
stand_in! { real:
    fn open(path: Text, flags: c_int, mode: mode_t) -> c_int {
        // SAFETY: the caller gives a C string.
        unsafe { opening(At(AT_FDCWD, path), flags, || real(path, flags, mode)) }
    }

    fn open64(path: Text, flags: c_int, mode: mode_t) -> c_int {
        // SAFETY: the caller gives a C string.
        unsafe { opening(At(AT_FDCWD, path), flags, || real(path, flags, mode)) }
    }

    fn openat(folder: c_int, path: Text, flags: c_int, mode: mode_t) -> c_int {
        // SAFETY: the caller gives a C string.
        unsafe { opening(At(folder, path), flags, || real(folder, path, flags, mode)) }
    }

    fn openat64(folder: c_int, path: Text, flags: c_int, mode: mode_t) -> c_int {
        // SAFETY: the caller gives a C string.
        unsafe { opening(At(folder, path), flags, || real(folder, path, flags, mode)) }
    }

    fn mkdir(path: Text, mode: mode_t) -> c_int {
        // SAFETY: the caller gives a C string.
        counted_if_failed(unsafe {
            before(&[At(AT_FDCWD, path)], Entry);
            making(path, || real(path, mode))
        })
    }

    fn opendir(path: Text) -> *mut DIR {
        // SAFETY: the caller gives a C string.
        unsafe { before(&[At(AT_FDCWD, path)], List) };
        real(path)
    }

    fn statx(folder: c_int, path: Text, flags: c_int, mask: c_uint, result: *mut libc::statx) -> c_int {
        // SAFETY: the arguments are the caller's. An older C library has no function for this call.
        let code = unsafe {
            before(&[At(folder, path)], Read);
            libc::syscall(libc::SYS_statx, folder, path, flags, mask, result)
        };
        if code == 0 {
            // SAFETY: the call has just filled the result in.
            intercept(|_| follow_the_clock(unsafe { &mut *result }));
        }
        counted_if_failed(code as c_int)
    }
}
