//! Keeps the summary waiting for the runners that are still printing.

use std::{
    fs::File,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use interleavings_protocol::Options;
use rustix::{
    fs::{FlockOperation, flock},
    io::Errno,
};

const TIME_BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// Has [`await_runners`] wait for as long as the result is open.
pub fn hold_records(options: &Options) -> Result<File> {
    let path = &options.records;
    let file = File::open(path).with_context(|| format!("cannot open {path:?}"))?;
    // On a file system with no locks, the summary may only come a little early.
    let _ = flock(&file, FlockOperation::NonBlockingLockShared);
    Ok(file)
}

/// Waits until no runner holds the `records`, or for `limit`.
pub fn await_runners(records: &File, limit: Duration) {
    let started = Instant::now();
    while flock(records, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK)
        && started.elapsed() < limit
    {
        thread::sleep(TIME_BETWEEN_TRIES);
    }
}
