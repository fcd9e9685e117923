//! Makes `HashMap` order follow the seed.
//!
//! On Linux, std keys each thread's `HashMap`s with `getrandom`, through a weak symbol so that a
//! program can supply its own. This is that function.

#![expect(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    slice,
};

use crate::strategy::{SeededRng, Stream};

thread_local! {
    static SEED: Cell<Option<u64>> = const { Cell::new(None) };
    /// Made when the run first draws on it.
    static STREAM: RefCell<Option<SeededRng>> = const { RefCell::new(None) };
}

/// Seeds this thread, which must be new and is used for one run.
pub(crate) fn seed_thread(seed: u64) {
    SEED.set(Some(seed));
}

/// Whether this thread's run has drawn on its seed here, so that its schedule needs that seed.
pub(crate) fn was_drawn_on() -> bool {
    STREAM.with_borrow(Option::is_some)
}

/// # Safety
///
/// As for the C library's: `buffer` must be valid for writes of `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: u32) -> isize {
    let Some(seed) = SEED.get().filter(|_| length > 0 && !buffer.is_null()) else {
        // SAFETY: the caller's arguments go to the system call that this function stands for.
        return unsafe { libc::syscall(libc::SYS_getrandom, buffer, length, flags) as isize };
    };
    // SAFETY: the caller lets us write these bytes, and they are initialized before they are lent.
    let bytes = unsafe {
        buffer.cast::<u8>().write_bytes(0, length);
        slice::from_raw_parts_mut(buffer.cast(), length)
    };
    STREAM.with_borrow_mut(|stream| {
        stream.get_or_insert_with(|| SeededRng::new(seed, Stream::Entropy)).fill(bytes);
    });
    length as isize
}
