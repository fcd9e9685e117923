//! Makes `HashMap` order follow the seed.
//!
//! On Linux, std keys each thread's `HashMap`s with `getrandom`, through a weak symbol so that a
//! program can supply its own. This is that function.

#![expect(unsafe_code)]

use std::{cell::RefCell, ffi::c_void};

use futures::{FutureExt, future::ready};

use crate::strategy::{Dice, Purpose};

thread_local!(static ENTROPY: RefCell<Option<Dice>> = const { RefCell::new(None) });

/// Seeds this thread, which must be new and is used for one run.
pub(crate) fn seed_thread(seed: u64) {
    let mut dice = Dice::new(seed, Purpose::Entropy);
    // `futures::select!` has a generator with a fixed start, which can only be moved along.
    for _ in 0..dice.below(256) {
        let (mut left, mut right) = (ready(()), ready(()));
        async {
            futures::select! { () = left => (), () = right => () }
        }
        .now_or_never();
    }
    ENTROPY.set(Some(dice));
}

/// # Safety
///
/// As for the C library's: `buffer` must be valid for writes of `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: u32) -> isize {
    let fill = |dice: &mut Dice| {
        let mut bytes = [0; 256];
        let count = length.min(bytes.len());
        dice.fill(&mut bytes[..count]);
        // SAFETY: `count` is at most `length`. Callers must expect a short result past 256 bytes.
        unsafe { buffer.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), count) };
        count as isize
    };
    let is_usable = !buffer.is_null();
    let seeded =
        ENTROPY.try_with(|entropy| entropy.borrow_mut().as_mut().filter(|_| is_usable).map(fill));
    // SAFETY: the caller's arguments go to the system call that this function stands for.
    seeded.ok().flatten().unwrap_or_else(|| unsafe {
        libc::syscall(libc::SYS_getrandom, buffer, length, flags) as isize
    })
}
