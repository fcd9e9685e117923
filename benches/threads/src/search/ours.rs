//! The command's searches, as their logs show them.

use std::{collections::HashMap, fs, mem::MaybeUninit, os::fd::OwnedFd, thread, time::Instant};

use rustix::fs::inotify::{self, CreateFlags, Reader, WatchFlags};
use thread_programs::run_log::{self, RUNS};

use super::outcome::Outcome;
use crate::command::explore;

/// A write to this file tells the watcher that the command has ended.
const END: &str = "end";

/// Gives each test's outcome, by the name of its log.
pub fn search_all(seed: u64) -> HashMap<String, Outcome> {
    let folder = tempfile::tempdir().unwrap();
    let writes = inotify::init(CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&writes, folder.path(), WatchFlags::MODIFY).unwrap();
    let watcher = thread::spawn(|| first_and_last_writes(writes));

    // Tests that ran side by side would slow each other down.
    let mut cargo = explore(RUNS, 1, "--test races -- --test-threads 1");
    cargo.env("INTLV_BASE", seed.to_string()).env(run_log::FOLDER, folder.path());
    let output = cargo.output().expect("Cargo starts");
    fs::write(folder.path().join(END), END).unwrap();

    let spans = watcher.join().unwrap();
    assert!(!spans.is_empty(), "no test ran: {}", String::from_utf8_lossy(&output.stderr));
    let outcomes = spans.into_iter().map(|(test, [first, last])| {
        let hit = run_log::first_hit(&folder.path().join(&test));
        (test, Outcome { is_hit: hit.is_some(), runs: hit.unwrap_or(RUNS), time: last - first })
    });
    outcomes.collect()
}

fn first_and_last_writes(writes: OwnedFd) -> HashMap<String, [Instant; 2]> {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut writes = Reader::new(writes, &mut buffer);
    let mut spans = HashMap::new();
    loop {
        let write = writes.next().unwrap();
        let now = Instant::now();
        match write.file_name().expect("no event is lost").to_str().unwrap() {
            END => return spans,
            test => spans.entry(test.to_owned()).or_insert([now; 2])[1] = now,
        }
    }
}
