//! Fourteen racy programs that judge the search, and two small ones that show what a run costs.

pub mod lockers;
pub mod programs;
pub mod run_log;

/// What the programs call `std::sync`.
use std::sync;
use std::thread;

/// One thread's or one task's part of a program.
pub type Actor = Box<dyn FnOnce() + Send>;

/// The same source, on shuttle's stand-ins.
#[cfg(feature = "shuttle")]
#[path = "."]
#[expect(clippy::duplicate_mod)]
pub mod on_shuttle {
    pub mod programs;

    use shuttle::sync;
}

/// Gives each actor a thread, and tells whether all of them have ended well.
pub fn passes_on_threads(actors: Vec<Actor>) -> bool {
    let threads = Vec::from_iter(actors.into_iter().map(thread::spawn));
    threads.into_iter().all(|thread| thread.join().is_ok())
}

/// Calls a macro with the names of the [`programs`].
#[macro_export]
macro_rules! with_programs {
    ($macro:ident) => {
        $macro! {
            editor sign_up shards price_feed election log_rotation compaction free_list work_queue
            shop telemetry upload scratch_space mailbox
        }
    };
}
