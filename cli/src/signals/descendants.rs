//! Ends the processes that this one has started, and all that they have started.

use std::{
    collections::HashSet,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use interleavings_core::sync::lock;
use rustix::process::{Signal, getpgrp, getpid, kill_process};

use super::processes::{self, Process};

/// How long a descendant may take to end by itself.
pub const TIME_TO_END: Duration = Duration::from_secs(3);
/// How long to wait before looking for descendants again.
pub const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Keeps a process among the descendants when its parent ends. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Passes `signal` on as a terminal would, waits for the descendants, and kills those that stay.
///
/// One in another process group does not get the signal, since whoever put it there sees to it.
pub fn end_descendants(signal: Signal) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = lock(&ONE_AT_A_TIME);
    adopt_orphans();
    let (started, mut told) = (Instant::now(), HashSet::new());
    while started.elapsed() < TIME_TO_END {
        // The first pause is for those that have had the signal too, and would take a second badly.
        thread::sleep(TIME_BETWEEN_LOOKS);
        let left = descendants();
        if left.is_empty() {
            return;
        }
        for process in left.iter().filter(|it| it.group == getpgrp() && told.insert(it.id)) {
            let _ = kill_process(process.id, signal);
        }
    }
    kill_descendants();
}

/// Kills them at once, whatever their process groups are.
pub fn kill_descendants() {
    let mut killed = HashSet::new();
    // One may start another before it is killed, so this goes on until a look finds no new one.
    loop {
        let mut found = descendants();
        found.retain(|process| killed.insert(process.id));
        if found.is_empty() {
            return;
        }
        for process in found {
            let _ = kill_process(process.id, Signal::KILL);
        }
    }
}

/// Parents come first, so that none sees its child die of a signal that it has yet to get.
fn descendants() -> Vec<Process> {
    let (mut others, mut parents, mut found) = (processes::living(), vec![getpid()], Vec::new());
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}
