//! Runs per hit on the races between awaits, under the command and on shuttle.

use std::{
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler, UrwRandomScheduler};
use tokio_programs::{on_shuttle::between_awaits, with_races};

const RUNS: usize = 2_000;
const SEED: u64 = 0;

struct Program {
    name: &'static str,
    on_shuttle: fn() -> bool,
}

macro_rules! programs {
    ($($name:ident)*) => {
        [$(Program {
            name: stringify!($name),
            on_shuttle: || shuttle::future::block_on(between_awaits::$name()),
        }),*]
    };
}

pub fn compare() {
    let programs = with_races!(programs);
    print_row("", ["ours", "random", "PCT 2", "PCT 3", "URW"].map(str::to_owned));
    let mut means = [1.0; 5];
    for program in &programs {
        let hits = [
            our_hits(program),
            shuttles_hits(program, RandomScheduler::new_from_seed(SEED, RUNS)),
            shuttles_hits(program, PctScheduler::new_from_seed(SEED, 2, RUNS)),
            shuttles_hits(program, PctScheduler::new_from_seed(SEED, 3, RUNS)),
            shuttles_hits(program, UrwRandomScheduler::new_from_seed(SEED, RUNS)),
        ];
        // A bug that is never hit is counted as if the next run would have hit it.
        let runs = hits.map(|hits| RUNS as f64 / f64::from(hits.max(1)));
        print_row(program.name, runs.map(|runs| format!("{runs:.1}")));
        for (mean, runs) in means.iter_mut().zip(runs) {
            *mean *= runs.powf(1.0 / programs.len() as f64);
        }
    }
    print_row("geometric mean", means.map(|mean| format!("{mean:.1}")));
}

fn print_row(title: &str, cells: [String; 5]) {
    println!("{title:30}{}", cells.map(|cell| format!("{cell:>9}")).concat());
}

fn our_hits(Program { name, .. }: &Program) -> u32 {
    let words = format!("interleavings test --runs {RUNS} --test races -- --exact {name}");
    let mut cargo = Command::new("cargo");
    let output = cargo.args(words.split(' ')).current_dir(env!("CARGO_MANIFEST_DIR")).output();
    let summary = String::from_utf8(output.expect("Cargo starts").stderr).unwrap();
    if summary.contains(&format!("1 explored in {RUNS} runs")) {
        return 0;
    }
    let (_, count) = summary.split_once(&format!("{name}: race: ")).expect(&summary);
    count.split(' ').next().unwrap().parse().unwrap()
}

fn shuttles_hits(program: &Program, scheduler: impl Scheduler + 'static) -> u32 {
    let (hits, program) = (Arc::new(AtomicU32::new(0)), program.on_shuttle);
    let counter = Arc::clone(&hits);
    let mut config = shuttle::Config::new();
    config.silence_warnings = true;
    shuttle::Runner::new(scheduler, config).run(move || {
        counter.fetch_add(program().into(), Relaxed);
    });
    hits.load(Relaxed)
}
