//! The files and folders that a run makes, and their dates.

use std::{
    ffi::{CStr, OsStr, c_char, c_int},
    os::unix::ffi::OsStrExt,
    path::{self, PathBuf},
    time::Duration,
};

use libc::statx_timestamp;
use rustix::fs::{Stat, makedev, stat};

use super::real::keeping_errno;
use crate::threads::{FileId, SystemClock, intercept, with_world};

/// How many paths of each kind a run's account names.
const MOST_PATHS: usize = 200;

fn id_of(status: &Stat) -> FileId {
    FileId { device: status.st_dev, inode: status.st_ino }
}

/// Notes that the run writes to the file with this `status`.
pub fn note_change(status: &Stat) {
    with_world(|run, world| {
        let now = world.clocks.read(SystemClock::Date, run.clock.now());
        world.file_times.note_change(id_of(status), now);
    });
}

/// Calls `make`, which makes something at `path` unless that exists, and tells the run which it was.
///
/// # Safety
///
/// `path` must be null or a C string.
pub unsafe fn making(path: *const c_char, make: impl FnOnce() -> c_int) -> c_int {
    let before = intercept(|_| {
        // SAFETY: the same is asked of our caller.
        let bytes = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?.to_bytes();
        let path = path::absolute(OsStr::from_bytes(bytes)).ok()?;
        Some((stat(&path).is_ok(), path))
    });
    let code = make();
    if let Some((existed, path)) = before.flatten() {
        keeping_errno(|| intercept(|_| note_making(path, existed)));
    }
    code
}

fn note_making(path: PathBuf, existed: bool) -> Option<()> {
    let file = id_of(&stat(&path).ok()?);
    with_world(|run, world| {
        if !existed {
            world.file_times.note_made(file, world.clocks.read(SystemClock::Date, run.clock.now()));
        }
        let footprint = &mut world.account.footprint;
        let is_old = existed && !footprint.made.iter().any(|own| path.starts_with(own));
        let paths = if is_old { &mut footprint.found } else { &mut footprint.made };
        // The account goes as JSON, which has only Unicode.
        if paths.len() < MOST_PATHS && path.to_str().is_some() {
            paths.insert(path);
        }
    })
}

/// Gives the dates from the run's own time by its clock.
pub fn follow_the_clock(status: &mut libc::statx) -> Option<()> {
    let date = |stamp: &statx_timestamp| Duration::new(stamp.tv_sec.max(0) as u64, stamp.tv_nsec);
    let device = makedev(status.stx_dev_major, status.stx_dev_minor);
    let file = FileId { device, inode: status.stx_ino };
    with_world(|run, world| {
        let times = &mut world.file_times;
        times.is_in_run(date(&status.stx_ctime)).then_some(())?;
        let now = world.clocks.read(SystemClock::Date, run.clock.now());
        let dates = times.dates(file, date(&status.stx_mtime), now);
        for (stamp, ours) in [
            (&mut status.stx_btime, dates.made),
            (&mut status.stx_atime, dates.changed),
            (&mut status.stx_mtime, dates.changed),
            (&mut status.stx_ctime, dates.changed),
        ] {
            if times.is_in_run(date(stamp)) {
                (stamp.tv_sec, stamp.tv_nsec) = (ours.as_secs() as _, ours.subsec_nanos());
            }
        }
        Some(())
    })?
}
