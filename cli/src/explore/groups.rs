//! The process groups that the runner has started, none of which may outlive it.
//!
//! Each test has a group of its own, so that whatever it starts can be killed with it. That also
//! puts it out of the reach of Ctrl-C and of nextest's signals, so the runner must kill it.

use std::{fs, io, mem, sync::Mutex};

use interleavings_core::sync::lock;
use rustix::process::{Pid, Signal, kill_process_group};

/// A thread that hands the turn to another can be missed by one look, so there are several.
const LOOKS_AT_THREADS: usize = 5;

static LEADERS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Kills every group. A thread that makes or drops one afterwards waits for the runner's end.
pub fn kill_all_for_good() {
    let leaders = lock(&LEADERS);
    leaders.iter().copied().for_each(kill);
    mem::forget(leaders);
}

/// Kills the group that `leader` leads, if any of it is left.
pub fn kill(leader: Pid) {
    let _ = kill_process_group(leader, Signal::KILL);
}

/// Whether every thread of `process` waits in a system call. Only Linux can tell.
pub fn is_asleep(process: Pid) -> bool {
    let is_asleep = |thread: io::Result<fs::DirEntry>| {
        let status = thread.and_then(|it| fs::read_to_string(it.path().join("status")));
        status.is_ok_and(|status| status.contains("\nState:\tS"))
    };
    let threads = format!("/proc/{}/task", process.as_raw_nonzero());
    (0..LOOKS_AT_THREADS).all(|_| fs::read_dir(&threads).is_ok_and(|mut it| it.all(is_asleep)))
}

/// A process group, which is killed when this is dropped.
pub struct Group {
    /// The process that it was made for.
    pub leader: Pid,
}

impl Group {
    /// Takes charge of the group of `leader`.
    pub fn led_by(leader: Pid) -> Self {
        lock(&LEADERS).push(leader);
        Self { leader }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        kill(self.leader);
        lock(&LEADERS).retain(|&leader| leader != self.leader);
    }
}
