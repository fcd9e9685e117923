//! Keeps a run on one processor, and hides that from the test.

use std::{ffi::c_int, mem, ptr, sync::OnceLock};

use libc::{cpu_set_t, pid_t};

/// Those that the process had before, by which the test's code sizes its pools and shards.
static PROCESSORS: OnceLock<cpu_set_t> = OnceLock::new();

/// Keeps this thread, and those that it starts, on the processor that it is on. They run one at a
/// time, and waking a thread on another processor costs several times as much.
pub fn stay_on_this_processor() {
    // SAFETY: a set is plain bits, and each call is given the set's true size.
    unsafe {
        let (mut allowed, mut here) = mem::zeroed::<(cpu_set_t, cpu_set_t)>();
        let Ok(processor) = usize::try_from(libc::sched_getcpu()) else { return };
        if sched_getaffinity(0, size_of::<cpu_set_t>(), &raw mut allowed) == 0 {
            PROCESSORS.get_or_init(|| allowed);
            libc::CPU_SET(processor, &mut here);
            libc::sched_setaffinity(0, size_of::<cpu_set_t>(), &raw const here);
        }
    }
}

stand_in! { real:
    fn sched_getaffinity(thread: pid_t, size: usize, set: *mut cpu_set_t) -> c_int {
        let code = real(thread, size, set);
        if let (0, 0, Some(allowed)) = (code, thread, PROCESSORS.get()) {
            // SAFETY: the caller gives `size` bytes for the result.
            unsafe {
                set.cast::<u8>()
                    .copy_from(ptr::from_ref(allowed).cast(), size.min(size_of::<cpu_set_t>()))
            };
        }
        code
    }
}
