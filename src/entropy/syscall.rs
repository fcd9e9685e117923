//! Stands in for the C library's `syscall`, which is how getrandom 0.2 asks for bytes and how std
//! and parking_lot wait on a futex.

#![expect(unsafe_code)]

use std::{arch::asm, ffi::c_long};

use interleavings_protocol::hooks::{SyscallFn, engine};

/// Where the calls that we do not answer go. This `syscall` hides the engine's, so under
/// `cargo interleavings` they go there. It is no atomic, since the engine may stop a thread at one.
static mut NEXT: SyscallFn = ask_kernel;

/// The engine is looked for before `main`, since `syscall` may be called from inside an allocator.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = find_next;

extern "C" fn find_next() {
    if let Some(next) = engine().and_then(|engine| engine.library().syscall()) {
        // SAFETY: the program has only one thread before `main`.
        unsafe { NEXT = next };
    }
}

/// # Safety
///
/// As for [`ask_kernel`].
#[allow(
    unknown_lints,
    invalid_runtime_symbol_definitions,
    reason = "C's is variadic, but Linux passes variadic integers as it does named ones here"
)]
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: c_long,
    b: c_long,
    c: c_long,
    d: c_long,
    e: c_long,
    f: c_long,
) -> c_long {
    // SAFETY: the first two arguments of this call are a buffer to write to and its length.
    if number == libc::SYS_getrandom && unsafe { super::fill_for_syscall(a as _, b as _) } {
        return b;
    }
    // SAFETY: `NEXT` does not change after `main` has begun, and takes the caller's arguments.
    unsafe { NEXT(number, a, b, c, d, e, f) }
}

/// Asks the kernel. Like the C library, it sets `errno` only when it gives -1.
///
/// # Safety
///
/// The arguments must be valid for the system call, and it must be sound to make.
unsafe extern "C" fn ask_kernel(
    number: c_long,
    a: c_long,
    b: c_long,
    c: c_long,
    d: c_long,
    e: c_long,
    f: c_long,
) -> c_long {
    let result: c_long;
    // SAFETY: these are the registers that the kernel reads and writes. The rest is the caller's.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "svc 0",
            in("x8") number,
            inlateout("x0") a => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f,
            options(nostack),
        );
    }
    if !(-4095..0).contains(&result) {
        return result;
    }
    // SAFETY: the C library keeps an `errno` for each thread, for as long as that lives.
    unsafe { *libc::__errno_location() = -result as i32 };
    -1
}
