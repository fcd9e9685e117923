//! Tells a survey of the memory that is given back, since it may next hold something else.
//!
//! Which block or stack the C library hands out again depends on the timing of threads that exit. A
//! survey that took the old value and the new for one would differ from call to call.

use std::{ffi::c_void, mem::MaybeUninit, ops::Range, ptr};

use super::real::keeping_errno;
use crate::threads::{Watch, World, intercept, with_world};

/// The linker sends the program's own calls of `free` here, and no shared library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_free(block: *mut c_void) {
    // SAFETY: the caller gives a block of the allocator's, or null, and both calls accept those.
    unsafe {
        forget(|| block.addr()..block.addr() + libc::malloc_usable_size(block));
        libc::free(block);
    }
}

/// For a thread that is about to exit. Its thread-locals are in its stack's block too.
pub fn forget_stack() {
    forget(|| {
        let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
        // SAFETY: the attributes are read and destroyed only if the first call has filled them in.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut size);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        start.addr()..start.addr() + size
    });
}

fn forget(addresses: impl FnOnce() -> Range<usize>) {
    if Watch::may_be_surveyed() {
        let forget = |world: &mut World| world.surveyor.as_mut().map(|it| it.forget(addresses()));
        intercept(|_| keeping_errno(|| with_world(|_, world| forget(world))));
    }
}
