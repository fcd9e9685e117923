//! Runs and time to the first hit: under the command, on shuttle and in a stress loop.

mod on_shuttle;
mod ours;
mod outcome;
mod stress;

use std::{array, env, panic};

use outcome::Outcome;
use shuttle::scheduler::{PctScheduler, RandomScheduler, UrwRandomScheduler};
use thread_programs::{Actor, run_log::RUNS, with_programs};

const TRIALS: u64 = 5;
/// This is far more than a search's runs, so no two trials share a seed.
const SEED_STEP: u64 = 1_000_003;
const SEARCHES: [&str; 6] = ["threads", "tasks", "random", "PCT 3", "URW", "stress"];

struct Program {
    name: &'static str,
    on_std: fn() -> Vec<Actor>,
    on_shuttle: fn() -> Vec<Actor>,
}

macro_rules! programs {
    ($($name:ident)*) => {
        &[$(Program {
            name: stringify!($name),
            on_std: thread_programs::programs::$name,
            on_shuttle: thread_programs::on_shuttle::programs::$name,
        }),*]
    };
}

const PROGRAMS: &[Program] = with_programs!(programs);

/// The outcome of each search, for each program.
type Trial = Vec<[Outcome; SEARCHES.len()]>;

pub fn compare() {
    let count = env::var("TRIALS").map_or(TRIALS, |count| count.parse().expect("a number"));
    let trials = Vec::from_iter((0..count).map(|number| trial(number * SEED_STEP)));
    print_table("runs", &trials, |outcome| outcome.runs as f64);
    println!();
    print_table("milliseconds", &trials, |outcome| outcome.time.as_secs_f64() * 1e3);
}

fn trial(seed: u64) -> Trial {
    let ours = ours::search_all(seed);
    let row = |program: &Program| {
        [
            ours[&format!("{}.threads", program.name)],
            ours[&format!("{}.tasks", program.name)],
            on_shuttle::search(program.on_shuttle, RandomScheduler::new_from_seed(seed, RUNS)),
            on_shuttle::search(program.on_shuttle, PctScheduler::new_from_seed(seed, 3, RUNS)),
            on_shuttle::search(program.on_shuttle, UrwRandomScheduler::new_from_seed(seed, RUNS)),
            stress::search(program.on_std),
        ]
    };
    // Each hit is a panic, and a backtrace would take longer than most searches.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let trial = PROGRAMS.iter().map(row).collect();
    panic::set_hook(hook);
    trial
}

fn print_table(unit: &str, trials: &[Trial], measure: fn(Outcome) -> f64) {
    print_row(&format!("{unit} (misses)"), SEARCHES.map(|search| cell(search, 0)));
    let (mut means, mut all_misses) = ([1.0; SEARCHES.len()], [0; SEARCHES.len()]);
    for (row, program) in PROGRAMS.iter().enumerate() {
        let cells = array::from_fn(|column| {
            let outcomes = trials.iter().map(|trial| trial[row][column]);
            let misses = outcomes.clone().filter(|outcome| !outcome.is_hit).count();
            let mean = outcomes.map(measure).sum::<f64>() / trials.len() as f64;
            means[column] *= mean.powf(1.0 / PROGRAMS.len() as f64);
            all_misses[column] += misses;
            cell(&format!("{mean:.1}"), misses)
        });
        print_row(program.name, cells);
    }
    print_row("geometric mean", means.map(|mean| cell(&format!("{mean:.1}"), 0)));
    print_row("misses", all_misses.map(|misses| cell(&misses.to_string(), 0)));
}

fn cell(text: &str, misses: usize) -> String {
    let misses = if misses == 0 { String::new() } else { format!("({misses})") };
    format!("{text:>8} {misses:4}")
}

fn print_row(title: &str, cells: [String; SEARCHES.len()]) {
    println!("{title:22}{}", cells.concat().trim_end());
}
