//! A search with no tool: the program runs on real threads, again and again.

use std::{
    sync::{Arc, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use thread_programs::{Actor, passes_on_threads, run_log::RUNS};

use super::outcome::Outcome;

/// These runs are cheap, so the limit is on their time and not on their number.
const LIMIT: Duration = Duration::from_secs(1);
/// A run that lasts this long has hung. The wait is not counted, and its threads stay asleep.
const PATIENCE: Duration = Duration::from_millis(500);

pub fn search(program: fn() -> Vec<Actor>) -> Outcome {
    let if_hung = Arc::new(Mutex::new(Outcome::default()));
    let (sender, ended) = mpsc::channel();
    let progress = Arc::clone(&if_hung);
    thread::spawn(move || sender.send(repeat(program, &progress)));
    let mut runs_before = 0;
    loop {
        if let Ok(outcome) = ended.recv_timeout(PATIENCE) {
            return outcome;
        }
        let outcome = *if_hung.lock().unwrap();
        if outcome.is_hit && outcome.runs == runs_before {
            return outcome;
        }
        runs_before = outcome.runs;
    }
}

fn repeat(program: fn() -> Vec<Actor>, if_hung: &Mutex<Outcome>) -> Outcome {
    let (started, mut runs) = (Instant::now(), 0);
    while started.elapsed() < LIMIT {
        runs += 1;
        *if_hung.lock().unwrap() = Outcome { is_hit: true, runs, time: started.elapsed() };
        if !passes_on_threads(program()) {
            return Outcome { is_hit: true, runs, time: started.elapsed() };
        }
    }
    Outcome { is_hit: false, runs: runs.max(RUNS), time: started.elapsed() }
}
