//! The C library's locks, condition variables and semaphores. They wait on futexes too, but by calls
//! inside the library that nothing can stand in for.

use std::{ffi::c_int, time::Duration};

use libc::{
    clockid_t, pthread_cond_t, pthread_mutex_t, pthread_rwlock_t, pthread_spinlock_t, sem_t,
    timespec,
};

use super::{
    real::{errno, fail, keeping_errno},
    time::{read_time, time_until},
};
use crate::threads::{Reason, Waited, block, intercept, wake};

/// Repeats `attempt` until that gives anything but `EBUSY`. `None` if the caller must wait for real.
///
/// # Safety
///
/// `deadline` must be null, or valid for a read.
unsafe fn acquire<T>(
    lock: *mut T,
    deadline: *const timespec,
    attempt: impl Fn() -> c_int,
) -> Option<c_int> {
    intercept(|_| {
        let mut code = attempt();
        while code == libc::EBUSY {
            // SAFETY: the same is asked of our caller.
            let timeout = unsafe { read_time(deadline) }.map(time_until);
            let mut is_still_busy = || {
                code = attempt();
                code == libc::EBUSY
            };
            match block(Reason::Address(lock.addr(), &mut is_still_busy), timeout) {
                _ if code != libc::EBUSY => {}
                Waited::Woken => code = attempt(),
                Waited::TimedOut => code = libc::ETIMEDOUT,
                Waited::Released => return None,
            }
        }
        Some(code)
    })?
}

/// Gives `code`, once those that wait for `lock` have been woken to try again.
fn released<T>(lock: *mut T, code: c_int) -> c_int {
    keeping_errno(|| wake(lock.addr(), usize::MAX));
    code
}

/// Unlike `pthread_mutex_trylock`, this tells a thread that holds an error-checking mutex so.
///
/// # Safety
///
/// `mutex` must be initialised.
unsafe fn try_mutex(mutex: *mut pthread_mutex_t) -> c_int {
    let long_ago = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the same is asked of our caller. The engine's own call reaches the real function.
    match unsafe { pthread_mutex_timedlock(mutex, &raw const long_ago) } {
        libc::ETIMEDOUT => libc::EBUSY,
        code => code,
    }
}

/// `None` if the caller must wait for real.
///
/// # Safety
///
/// This thread must hold `mutex`.
unsafe fn wait_on(
    condition: *mut pthread_cond_t,
    mutex: *mut pthread_mutex_t,
    deadline: Option<Duration>,
) -> Option<c_int> {
    let waited = intercept(|mode| {
        let mut unlock = || {
            // SAFETY: the same is asked of our caller.
            mode.during(|| unsafe { pthread_mutex_unlock(mutex) });
            true
        };
        block(Reason::Address(condition.addr(), &mut unlock), deadline.map(time_until))
    })?;
    // SAFETY: the mutex is the caller's, and was unlocked above.
    let code = unsafe { pthread_mutex_lock(mutex) };
    Some(if code == 0 && waited == Waited::TimedOut { libc::ETIMEDOUT } else { code })
}

/// # Safety
///
/// `semaphore` must be initialised, and `deadline` must be null or valid for a read.
unsafe fn take_from(semaphore: *mut sem_t, deadline: *const timespec) -> Option<c_int> {
    // SAFETY: the same is asked of our caller.
    let attempt = || match unsafe { libc::sem_trywait(semaphore) } {
        0 => 0,
        _ if errno() == libc::EAGAIN => libc::EBUSY,
        _ => errno(),
    };
    // SAFETY: the same is asked of our caller.
    unsafe { acquire(semaphore, deadline, attempt) }
        .map(|code| if code == 0 { 0 } else { fail(code) })
}

/// Defines functions that take a lock, each with the function that tries to.
macro_rules! acquire_with {
    ($($name:ident($lock:ident: $type:ty $(, $other:ident: $other_type:ty)*) until $deadline:expr => $attempt:path;)+) => {
        stand_in! { real: $(
            fn $name($lock: *mut $type $(, $other: $other_type)*) -> c_int {
                // SAFETY: the caller gives an initialised lock, and any deadline to read.
                unsafe { acquire($lock, $deadline, || $attempt($lock)) }
                    .unwrap_or_else(|| real($lock $(, $other)*))
            }
        )+}
    };
}

const NEVER: *const timespec = std::ptr::null();

acquire_with! {
    pthread_mutex_lock(lock: pthread_mutex_t) until NEVER => try_mutex;
    pthread_mutex_timedlock(lock: pthread_mutex_t, at: *const timespec) until at => try_mutex;
    pthread_mutex_clocklock(lock: pthread_mutex_t, clock: clockid_t, at: *const timespec) until at => try_mutex;
    pthread_rwlock_rdlock(lock: pthread_rwlock_t) until NEVER => libc::pthread_rwlock_tryrdlock;
    pthread_rwlock_wrlock(lock: pthread_rwlock_t) until NEVER => libc::pthread_rwlock_trywrlock;
    pthread_rwlock_timedrdlock(lock: pthread_rwlock_t, at: *const timespec) until at => libc::pthread_rwlock_tryrdlock;
    pthread_rwlock_timedwrlock(lock: pthread_rwlock_t, at: *const timespec) until at => libc::pthread_rwlock_trywrlock;
    pthread_rwlock_clockrdlock(lock: pthread_rwlock_t, clock: clockid_t, at: *const timespec) until at => libc::pthread_rwlock_tryrdlock;
    pthread_rwlock_clockwrlock(lock: pthread_rwlock_t, clock: clockid_t, at: *const timespec) until at => libc::pthread_rwlock_trywrlock;
    pthread_spin_lock(lock: pthread_spinlock_t) until NEVER => libc::pthread_spin_trylock;
}

stand_in! { real:
    fn pthread_mutex_unlock(lock: *mut pthread_mutex_t) -> c_int {
        released(lock, real(lock))
    }

    fn pthread_rwlock_unlock(lock: *mut pthread_rwlock_t) -> c_int {
        released(lock, real(lock))
    }

    fn pthread_spin_unlock(lock: *mut pthread_spinlock_t) -> c_int {
        released(lock, real(lock))
    }

    fn pthread_cond_wait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int {
        // SAFETY: the caller holds the mutex.
        unsafe { wait_on(condition, mutex, None) }.unwrap_or_else(|| real(condition, mutex))
    }

    fn pthread_cond_timedwait(
        condition: *mut pthread_cond_t,
        mutex: *mut pthread_mutex_t,
        at: *const timespec,
    ) -> c_int {
        // SAFETY: the caller holds the mutex, and gives a deadline to read.
        unsafe { wait_on(condition, mutex, read_time(at)) }
            .unwrap_or_else(|| real(condition, mutex, at))
    }

    fn pthread_cond_clockwait(
        condition: *mut pthread_cond_t,
        mutex: *mut pthread_mutex_t,
        clock: clockid_t,
        at: *const timespec,
    ) -> c_int {
        // SAFETY: the caller holds the mutex, and gives a deadline to read.
        unsafe { wait_on(condition, mutex, read_time(at)) }
            .unwrap_or_else(|| real(condition, mutex, clock, at))
    }

    fn pthread_cond_signal(condition: *mut pthread_cond_t) -> c_int {
        if wake(condition.addr(), 1) == 0 { real(condition) } else { 0 }
    }

    fn pthread_cond_broadcast(condition: *mut pthread_cond_t) -> c_int {
        released(condition, real(condition))
    }

    fn sem_wait(semaphore: *mut sem_t) -> c_int {
        // SAFETY: the caller gives an initialised semaphore.
        unsafe { take_from(semaphore, NEVER) }.unwrap_or_else(|| real(semaphore))
    }

    fn sem_timedwait(semaphore: *mut sem_t, at: *const timespec) -> c_int {
        // SAFETY: the caller gives an initialised semaphore, and a deadline to read.
        unsafe { take_from(semaphore, at) }.unwrap_or_else(|| real(semaphore, at))
    }

    fn sem_clockwait(semaphore: *mut sem_t, clock: clockid_t, at: *const timespec) -> c_int {
        // SAFETY: the caller gives an initialised semaphore, and a deadline to read.
        unsafe { take_from(semaphore, at) }.unwrap_or_else(|| real(semaphore, clock, at))
    }

    fn sem_post(semaphore: *mut sem_t) -> c_int {
        released(semaphore, real(semaphore))
    }
}
