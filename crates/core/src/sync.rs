//! Locking, for state that a panic leaves whole.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. Tests panic all the time, so a poisoned lock is used like any other.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
