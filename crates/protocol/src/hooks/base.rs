//! The types that all of the hooks use.

#![allow(unsafe_code)]

use std::{
    boxed::Box,
    ops::{Deref, DerefMut},
    panic::Location,
    ptr::NonNull,
    task::{Context, Poll},
};

/// A call site, as `#[track_caller]` gives it.
pub type Site = &'static Location<'static>;

/// Polls a future that the caller keeps, with its output. It must not unwind.
pub type PollFn<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// A box that is freed by the allocator of the side that made it, whichever side drops it.
pub struct Foreign<T: ?Sized> {
    value: NonNull<T>,
    free: unsafe fn(NonNull<T>),
}

// SAFETY: it owns its value, as a box does.
unsafe impl<T: ?Sized + Send> Send for Foreign<T> {}
// SAFETY: it owns its value, as a box does.
unsafe impl<T: ?Sized + Sync> Sync for Foreign<T> {}

impl<T: ?Sized> Foreign<T> {
    /// Takes over `value`.
    pub fn new(value: Box<T>) -> Self {
        // SAFETY: only `drop` calls this, once, and with the pointer of this box.
        let free = |value: NonNull<T>| drop(unsafe { Box::from_raw(value.as_ptr()) });
        Self { value: NonNull::from(Box::leak(value)), free }
    }
}

impl<T: ?Sized> Deref for Foreign<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value lives until `drop`, and nothing else refers to it.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for Foreign<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the value lives until `drop`, and nothing else refers to it.
        unsafe { self.value.as_mut() }
    }
}

impl<T: ?Sized> Drop for Foreign<T> {
    fn drop(&mut self) {
        // SAFETY: `new` made the two for each other, and the value is not used again.
        unsafe { (self.free)(self.value) }
    }
}
