//! When files were changed, by the run's clock. The kernel stamps them with the real date, beside
//! which a new file would seem old, or not yet made.

use std::time::Duration;

use interleavings_core::model::Map;
use rustix::time::ClockId;

use super::clocks::real_time;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// The dates of one file, as the run's clock read them.
#[derive(Clone, Copy)]
pub struct Dates {
    pub made: Duration,
    pub changed: Duration,
    /// The kernel's date for the last change, once the run has seen that.
    real_change: Option<Duration>,
}

impl Dates {
    fn new(now: Duration) -> Self {
        Self { made: now, changed: now, real_change: None }
    }
}

pub struct FileTimes {
    /// The earliest date that the kernel can give to a change in this run.
    real_start: Duration,
    files: Map<FileId, Dates>,
}

impl FileTimes {
    pub fn start() -> Self {
        #[cfg(target_os = "linux")]
        let clock = ClockId::RealtimeCoarse;
        #[cfg(not(target_os = "linux"))]
        let clock = ClockId::Realtime;
        Self { real_start: real_time(clock), files: Map::default() }
    }

    pub fn note_made(&mut self, file: FileId, now: Duration) {
        self.files.insert(file, Dates::new(now));
    }

    pub fn note_change(&mut self, file: FileId, now: Duration) {
        let dates = self.files.entry(file).or_insert(Dates::new(now));
        (dates.changed, dates.real_change) = (now, None);
    }

    /// Whether the kernel has given this date during the run. Any other is the test's own, or older.
    pub fn is_in_run(&self, real: Duration) -> bool {
        (self.real_start..=real_time(ClockId::Realtime)).contains(&real)
    }

    /// The dates of a file that the kernel says was last changed at `real_change`. A change that the
    /// run did not see is taken to have been made just now.
    pub fn dates(&mut self, file: FileId, real_change: Duration, now: Duration) -> Dates {
        let dates = self.files.entry(file).or_insert(Dates::new(now));
        if dates.real_change.replace(real_change).is_some_and(|known| known != real_change) {
            dates.changed = now;
        }
        *dates
    }
}
