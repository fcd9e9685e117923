//! Clocks, sleeps and timers.

use std::{
    ffi::{c_int, c_uint, c_void},
    os::fd::{BorrowedFd, RawFd},
    time::Duration,
};

use libc::{clockid_t, itimerspec, time_t, timespec, timeval};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    time::{Itimerspec, TimerfdTimerFlags},
};

use crate::threads::{Alarm, Mode, Reason, SystemClock, Waited, block, intercept, with_world};

/// A deadline this long after the epoch is a date. No machine has been up for thirty years.
const EARLIEST_DATE: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);
const NO_TIME: timespec = timespec { tv_sec: 0, tv_nsec: 0 };

pub fn duration(time: timespec) -> Duration {
    Duration::new(time.tv_sec.max(0) as u64, time.tv_nsec.clamp(0, 999_999_999) as u32)
}

fn to_timespec(time: Duration) -> timespec {
    timespec {
        tv_sec: time.as_secs().min(i64::MAX as u64) as _,
        tv_nsec: time.subsec_nanos().into(),
    }
}

/// # Safety
///
/// `time` must be null, or valid for a read.
pub unsafe fn read_time(time: *const timespec) -> Option<Duration> {
    // SAFETY: the same is asked of our caller.
    unsafe { time.as_ref() }.copied().map(duration)
}

/// How long it is until `deadline`, on whichever of the run's clocks that is a reading of.
///
/// A condition variable or a timer does not say which clock it was made for, but the reading does.
pub fn time_until(deadline: Duration) -> Duration {
    let clock = if deadline < EARLIEST_DATE { SystemClock::Monotonic } else { SystemClock::Date };
    let now = with_world(|run, world| world.clocks.read(clock, run.clock.now()));
    deadline.saturating_sub(now.unwrap_or(deadline))
}

fn clock_of(id: clockid_t) -> Option<SystemClock> {
    match id {
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => Some(SystemClock::Date),
        libc::CLOCK_MONOTONIC
        | libc::CLOCK_MONOTONIC_COARSE
        | libc::CLOCK_MONOTONIC_RAW
        | libc::CLOCK_BOOTTIME => Some(SystemClock::Monotonic),
        _ => None,
    }
}

fn read_clock(clock: SystemClock) -> Option<Duration> {
    intercept(|mode| {
        with_world(|run, world| {
            if mode == Mode::User {
                world.clocks.tick();
            }
            world.clocks.read(clock, run.clock.now())
        })
    })?
}

/// False if the caller must sleep for real.
fn sleep_for(time: impl FnOnce() -> Option<Duration>) -> bool {
    intercept(|_| Some(block(Reason::Time, Some(time()?))))
        .flatten()
        .is_some_and(|waited| waited != Waited::Released)
}

stand_in! { real:
    fn clock_gettime(id: clockid_t, result: *mut timespec) -> c_int {
        let Some(time) = clock_of(id).and_then(read_clock) else { return real(id, result) };
        // SAFETY: the caller gives a place for the result.
        unsafe { result.write(to_timespec(time)) };
        0
    }

    fn gettimeofday(result: *mut timeval, zone: *mut c_void) -> c_int {
        let code = real(result, zone);
        // SAFETY: the caller gives a place for the result, or null.
        if let Some((result, time)) = unsafe { result.as_mut() }.zip(read_clock(SystemClock::Date))
        {
            *result =
                timeval { tv_sec: to_timespec(time).tv_sec, tv_usec: time.subsec_micros().into() };
        }
        code
    }

    fn time(result: *mut time_t) -> time_t {
        let Some(time) = read_clock(SystemClock::Date).map(to_timespec) else {
            return real(result);
        };
        // SAFETY: the caller gives a place for the result, or null.
        unsafe { result.as_mut() }.into_iter().for_each(|result| *result = time.tv_sec);
        time.tv_sec
    }

    fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
        // SAFETY: the caller gives a time to read.
        if sleep_for(|| unsafe { read_time(time) }) { 0 } else { real(time, left) }
    }

    fn clock_nanosleep(
        id: clockid_t,
        flags: c_int,
        time: *const timespec,
        left: *mut timespec,
    ) -> c_int {
        let has_slept = sleep_for(|| {
            // SAFETY: the caller gives a time to read.
            let time = clock_of(id).and(unsafe { read_time(time) })?;
            Some(if flags & libc::TIMER_ABSTIME != 0 { time_until(time) } else { time })
        });
        if has_slept { 0 } else { real(id, flags, time, left) }
    }

    fn usleep(micros: c_uint) -> c_int {
        if sleep_for(|| Some(Duration::from_micros(micros.into()))) { 0 } else { real(micros) }
    }

    fn sleep(seconds: c_uint) -> c_uint {
        if sleep_for(|| Some(Duration::from_secs(seconds.into()))) { 0 } else { real(seconds) }
    }

    fn timerfd_settime(
        file: c_int,
        flags: c_int,
        new: *const itimerspec,
        old: *mut itimerspec,
    ) -> c_int {
        let code = intercept(|_| {
            // SAFETY: the caller gives a setting to read.
            let new = *unsafe { new.as_ref() }?;
            let code = real(file, 0, &itimerspec { it_interval: NO_TIME, it_value: NO_TIME }, old);
            let earlier =
                (code == 0).then(|| set_alarm(file, new, flags & libc::TFD_TIMER_ABSTIME != 0));
            // SAFETY: the caller gives a place for the earlier setting, or null.
            unsafe { old.as_mut() }
                .zip(earlier.flatten())
                .into_iter()
                .for_each(|(old, earlier)| *old = earlier);
            Some(code)
        });
        code.flatten().unwrap_or_else(|| real(file, flags, new, old))
    }
}

/// Gives the earlier setting, if there was one.
fn set_alarm(file: RawFd, setting: itimerspec, is_deadline: bool) -> Option<itimerspec> {
    let time = Some(duration(setting.it_value)).filter(|time| !time.is_zero());
    let wait = time.map(|time| if is_deadline { time_until(time) } else { time });
    with_world(|run, world| {
        let (now, interval) = (run.clock.now(), duration(setting.it_interval));
        let alarm = wait.map(|wait| Alarm { deadline: now.saturating_add(wait), interval, ring });
        let earlier = world.alarms.set(file, alarm);
        world.advance(run, Duration::ZERO);
        let Alarm { deadline, interval, .. } = earlier?;
        Some(itimerspec {
            it_interval: to_timespec(interval),
            it_value: to_timespec(deadline.saturating_sub(now)),
        })
    })?
}

/// Has the real timer expire at once, and waits until the kernel has seen to that.
fn ring(file: RawFd) {
    // SAFETY: closing a file takes its alarm away.
    let file = unsafe { BorrowedFd::borrow_raw(file) };
    let long_ago = Itimerspec {
        it_interval: Timespec::default(),
        it_value: Timespec { tv_sec: 0, tv_nsec: 1 },
    };
    if rustix::time::timerfd_settime(file, TimerfdTimerFlags::ABSTIME, &long_ago).is_ok() {
        let _ = poll(
            &mut [PollFd::new(&file, PollFlags::IN)],
            Some(&Timespec { tv_sec: 1, tv_nsec: 0 }),
        );
    }
}
