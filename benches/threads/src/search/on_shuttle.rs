//! A search by one of shuttle's schedulers.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use shuttle::{Config, FailurePersistence, Runner, scheduler::Scheduler, thread};
use thread_programs::Actor;

use super::outcome::Outcome;

pub fn search(program: fn() -> Vec<Actor>, scheduler: impl Scheduler + 'static) -> Outcome {
    let mut config = Config::new();
    config.silence_warnings = true;
    config.failure_persistence = FailurePersistence::None;
    let runner = Runner::new(scheduler, config);

    let runs = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&runs);
    let run = move || {
        counter.fetch_add(1, Relaxed);
        let threads = Vec::from_iter(program().into_iter().map(thread::spawn));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    };
    let started = Instant::now();
    // Shuttle reports a deadlock by a panic too.
    let is_hit = catch_unwind(AssertUnwindSafe(|| runner.run(run))).is_err();
    Outcome { is_hit, runs: runs.load(Relaxed), time: started.elapsed() }
}
