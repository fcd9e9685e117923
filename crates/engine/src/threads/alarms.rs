//! Timers that the kernel would keep, as for a `timerfd`, and that must follow the run's clock.

use std::{collections::BTreeMap, os::fd::RawFd, time::Duration};

#[derive(Clone, Copy)]
pub struct Alarm {
    /// When it rings, on the run's clock.
    pub deadline: Duration,
    /// It rings again each time that this has passed, unless this is zero.
    pub interval: Duration,
    /// Makes the real file ready.
    pub ring: fn(RawFd),
}

#[derive(Default)]
pub struct Alarms(BTreeMap<RawFd, Alarm>);

impl Alarms {
    /// Gives the alarm that the file had before.
    pub fn set(&mut self, file: RawFd, alarm: Option<Alarm>) -> Option<Alarm> {
        match alarm {
            Some(alarm) => self.0.insert(file, alarm),
            None => self.0.remove(&file),
        }
    }

    pub fn next(&self) -> Option<Duration> {
        self.0.values().map(|alarm| alarm.deadline).min()
    }

    /// Rings those that are due at `now`, and tells whether there were any.
    pub fn ring(&mut self, now: Duration) -> bool {
        let mut has_rung = false;
        self.0.retain(|&file, alarm| {
            if alarm.deadline > now {
                return true;
            }
            (alarm.ring)(file);
            (has_rung, alarm.deadline) = (true, now.saturating_add(alarm.interval));
            !alarm.interval.is_zero()
        });
        has_rung
    }
}
