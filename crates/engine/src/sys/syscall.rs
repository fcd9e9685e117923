//! `syscall`, through which std and parking_lot wait on a futex, and getrandom asks for bytes.

#![allow(unknown_lints, reason = "older compilers do not have the next one")]
#![allow(invalid_runtime_symbol_definitions, reason = "the C library's `syscall` is variadic")]

use std::{
    ffi::{c_int, c_long, c_void},
    mem,
    sync::atomic::{AtomicU32, Ordering::SeqCst},
};

use super::{
    entropy,
    faults::note_registration,
    real::{Real, fail},
    time::{read_time, time_until},
};
use crate::threads::{Reason, Waited, block, intercept, wake};

// The C library's takes any number of arguments, which stable Rust cannot define. Linux passes
// variadic integers as it does named ones, on both of the processors that have the stand-ins.
stand_in! { real:
    fn syscall(
        number: c_long,
        a: c_long,
        b: c_long,
        c: c_long,
        d: c_long,
        e: c_long,
        f: c_long,
    ) -> c_long {
        // SAFETY: the arguments are the caller's.
        unsafe { answer(number, a, b, c, d, e, f) }
    }
}

/// It has a name of its own, since a program that defines `syscall` too must be able to call it.
///
/// # Safety
///
/// The arguments must be valid for the system call, and it must be sound to make.
pub unsafe extern "C" fn answer(
    number: c_long,
    a: c_long,
    b: c_long,
    c: c_long,
    d: c_long,
    e: c_long,
    f: c_long,
) -> c_long {
    static REAL: Real = Real::named("syscall\0");
    // SAFETY: that is the signature of the C library's, and the rest is asked of our caller.
    let real = |c: c_long| unsafe {
        mem::transmute::<*mut c_void, Variadic>(REAL.address())(number, a, b, c, d, e, f)
    };
    let answer = match (number, b as c_int & libc::FUTEX_CMD_MASK) {
        // SAFETY: the first two arguments of this call are a buffer and its length.
        (libc::SYS_getrandom, _) => unsafe { entropy::fill(a as _, b as _) }.then_some(b),
        // SAFETY: the arguments of these calls are a word, what it holds, and a time or null.
        (libc::SYS_futex, operation @ (libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)) => unsafe {
            futex_wait(a as _, c as u32, d as _, operation == libc::FUTEX_WAIT_BITSET)
        },
        (libc::SYS_futex, libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET) => {
            let most = c_long::from(c as c_int);
            let woken = wake(a as usize, most as usize) as c_long;
            // Threads outside any run may wait there too.
            (woken > 0).then(|| woken + if woken < most { real(most - woken).max(0) } else { 0 })
        }
        // The library has an `epoll_ctl` of its own, which hides ours and comes here.
        (libc::SYS_epoll_ctl, _) => Some(real(c)).inspect(|&code| {
            if code == 0 {
                // SAFETY: the kernel has just accepted these arguments.
                unsafe { note_registration(a as _, b as _, c as _, d as _) };
            }
        }),
        _ => None,
    };
    answer.unwrap_or_else(|| real(c))
}

type Variadic = unsafe extern "C" fn(c_long, ...) -> c_long;

/// `None` if the caller must wait for real.
///
/// # Safety
///
/// `word` must be valid until this returns, and `time` must be null or valid for a read.
unsafe fn futex_wait(
    word: *mut u32,
    expected: u32,
    time: *const libc::timespec,
    is_deadline: bool,
) -> Option<c_long> {
    let waited = intercept(|_| {
        // SAFETY: the same is asked of our caller.
        let (atomic, time) = unsafe { (AtomicU32::from_ptr(word), read_time(time)) };
        let timeout = time.map(|time| if is_deadline { time_until(time) } else { time });
        let mut is_unchanged = || atomic.load(SeqCst) == expected;
        is_unchanged().then(|| block(Reason::Address(word.addr(), &mut is_unchanged), timeout))
    });
    Some(match waited? {
        None => fail(libc::EAGAIN),
        Some(Waited::TimedOut) => fail(libc::ETIMEDOUT),
        // A futex may wake for no reason, after which a released thread works its deadline out anew.
        Some(Waited::Woken | Waited::Released) => 0,
    })
}
