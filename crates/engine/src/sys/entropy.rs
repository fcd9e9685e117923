//! Makes `HashMap` order and `rand` follow the seed.

use std::{
    ffi::{c_uint, c_void},
    slice,
};

use crate::threads::{intercept, with_world};

/// False if the system must fill the buffer.
///
/// # Safety
///
/// `buffer` must be null, or valid for writes of `length` bytes.
pub unsafe fn fill(buffer: *mut c_void, length: usize) -> bool {
    let fill = |_| {
        // SAFETY: the caller lets us write these bytes, and they are initialised before they are lent.
        let bytes = unsafe {
            buffer.cast::<u8>().write_bytes(0, length);
            slice::from_raw_parts_mut(buffer.cast(), length)
        };
        with_world(|_, world| world.this_thread().entropy().fill(bytes))
    };
    length > 0 && !buffer.is_null() && intercept(fill).is_some()
}

stand_in! { real:
    fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
        // SAFETY: the caller gives a buffer of this length.
        if unsafe { fill(buffer, length) } { length as isize } else { real(buffer, length, flags) }
    }
}
