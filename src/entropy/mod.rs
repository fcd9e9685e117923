//! Makes `HashMap` order follow the seed.
//!
//! On Linux, std keys each thread's `HashMap`s with `getrandom`, through a weak symbol so that a
//! program can supply its own. This is that function.

#![expect(unsafe_code)]

#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_pointer_width = "64"))]
mod syscall;

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    mem::ManuallyDrop,
    slice,
    thread::LocalKey,
};

use interleavings_core::search::{SeededRng, Stream};

/// A stream of random bytes, which is made when the run first draws on it. It has no destructor, so
/// that the destructors of other thread-locals can still use it.
type Source = RefCell<Option<ManuallyDrop<SeededRng>>>;

thread_local! {
    static SEED: Cell<Option<u64>> = const { Cell::new(None) };
    static FOR_FUNCTION: Source = const { RefCell::new(None) };
    /// The system call has its own stream, so that drawing on it changes the order of no map.
    static FOR_SYSCALL: Source = const { RefCell::new(None) };
}

/// Seeds this thread, which must be new and is used for one run.
pub(crate) fn seed_thread(seed: u64) {
    SEED.set(Some(seed));
}

/// Whether this thread's run has drawn on its seed here, so that its schedule needs that seed.
pub(crate) fn was_drawn_on() -> bool {
    FOR_FUNCTION.with_borrow(Option::is_some) || FOR_SYSCALL.with_borrow(Option::is_some)
}

/// # Safety
///
/// As for the C library's: `buffer` must be valid for writes of `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: u32) -> isize {
    // SAFETY: the caller's arguments go to `fill`, or to the system call that this stands for.
    unsafe {
        if fill(&FOR_FUNCTION, SEED.get(), buffer.cast(), length) {
            return length as isize;
        }
        libc::syscall(libc::SYS_getrandom, buffer, length, flags) as isize
    }
}

/// Answers the system call `getrandom`. False if the system must answer it.
///
/// # Safety
///
/// `buffer` must be null, or valid for writes of `length` bytes.
#[allow(dead_code, reason = "only some architectures have a `syscall` of ours")]
pub(super) unsafe fn fill_for_syscall(buffer: *mut u8, length: usize) -> bool {
    // SAFETY: the same is asked of our caller.
    unsafe { fill(&FOR_SYSCALL, SEED.get().map(|seed| !seed), buffer, length) }
}

/// # Safety
///
/// As for [`fill_for_syscall`].
unsafe fn fill(
    source: &'static LocalKey<Source>,
    seed: Option<u64>,
    buffer: *mut u8,
    length: usize,
) -> bool {
    let Some(seed) = seed.filter(|_| length > 0 && !buffer.is_null()) else { return false };
    // SAFETY: the caller lets us write these bytes, and they are initialized before they are lent.
    let bytes = unsafe {
        buffer.write_bytes(0, length);
        slice::from_raw_parts_mut(buffer, length)
    };
    let new = || ManuallyDrop::new(SeededRng::new(seed, Stream::Entropy));
    source.with_borrow_mut(|source| source.get_or_insert_with(new).fill(bytes));
    true
}
