//! The engine's one exported table, and how it is found.

#![allow(unsafe_code)]

use std::{cell::Cell, ffi::CStr};

use super::{library::Library, runtimes::Runtimes};

/// The symbol of the engine's [`Table`].
///
/// Its number changes with anything in this folder, and with any JSON that passes through it. A
/// library of another version then finds no engine, and works as it does under `cargo test`.
#[allow(clippy::manual_c_str_literals, reason = "the 2018 edition has none")]
pub const TABLE_NAME: &CStr = match CStr::from_bytes_with_nul(b"__interleavings_engine_v4\0") {
    Ok(name) => name,
    Err(_) => unreachable!(),
};

/// What the engine exports.
pub type Table = &'static dyn Engine;

/// All that the engine offers. Any thread may call it, at any time.
pub trait Engine: Sync {
    /// The hooks of the edited tokio.
    fn runtimes(&self) -> &'static dyn Runtimes;

    /// The hooks of the library.
    fn library(&self) -> &'static dyn Library;

    /// Tells of a panic that has begun on this thread. True if it should be printed as usual.
    fn panics(&self, panic: Panic<'_>) -> bool;
}

/// A panic, as the test's panic hook sees it.
#[derive(Clone, Copy)]
pub struct Panic<'a> {
    /// `None` if its payload is not text.
    pub message: Option<&'a str>,
    /// The file that it is in.
    pub file: &'a str,
    /// The line that it is on.
    pub line: u32,
}

/// The engine, if `cargo interleavings` has linked one to this program.
#[inline]
pub fn engine() -> Option<&'static dyn Engine> {
    // A static would take an atomic operation to read, and those are reported to the engine.
    std::thread_local!(static FOUND: Cell<Option<Option<Table>>> = const { Cell::new(None) });
    FOUND.get().unwrap_or_else(|| {
        let found = find();
        FOUND.set(Some(found));
        found
    })
}

#[cfg(all(unix, not(miri)))]
#[cold]
fn find() -> Option<Table> {
    use std::ffi::{c_char, c_void};

    unsafe extern "C" {
        fn dlsym(handle: isize, name: *const c_char) -> *const c_void;
    }
    const RTLD_DEFAULT: isize =
        if cfg!(any(target_os = "linux", target_os = "android")) { 0 } else { -2 };
    // SAFETY: the name is a C string, and only the engine has a symbol of that name.
    unsafe { dlsym(RTLD_DEFAULT, TABLE_NAME.as_ptr()).cast::<Table>().as_ref().copied() }
}

#[cfg(not(all(unix, not(miri))))]
fn find() -> Option<Table> {
    None
}
