//! Runs per hit. These are counts, so they are the same on every machine.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use interleavings::Harness;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler, UrwRandomScheduler};

use crate::{
    dialect::{IS_UNDER_SHUTTLE, Program, take_hit},
    table::Table,
};

const RUNS: usize = 10_000;
const SEED: u64 = 0;

pub fn compare(title: &str, programs: &'static [Program]) {
    let mut table = Table::new(title, ["ours", "random", "PCT 2", "PCT 3", "URW"]);
    for program in programs {
        let hits = [
            our_hits(program),
            shuttles_hits(program, RandomScheduler::new_from_seed(SEED, RUNS)),
            shuttles_hits(program, PctScheduler::new_from_seed(SEED, 2, RUNS)),
            shuttles_hits(program, PctScheduler::new_from_seed(SEED, 3, RUNS)),
            shuttles_hits(program, UrwRandomScheduler::new_from_seed(SEED, RUNS)),
        ];
        // A bug that is never hit is counted as if the next run would have hit it.
        table.add(program.name, hits.map(|hits| RUNS as f64 / f64::from(hits.max(1))));
    }
    let [ours, theirs @ ..] = table.finish();
    let best = theirs.into_iter().fold(f64::INFINITY, f64::min);
    println!("shuttle's best scheduler needs {:.1} times our runs\n", best / ours);
}

fn our_hits(program: &Program) -> u32 {
    IS_UNDER_SHUTTLE.store(false, Relaxed);
    let harness = Harness::new().ignore_env().runs(RUNS as u64).seed(SEED).diagnose(false);
    let body = async || {
        (program.start)().await;
        if take_hit() { Err("hit") } else { Ok(()) }
    };
    harness.explore(body).unwrap().failed() as u32
}

fn shuttles_hits(program: &'static Program, scheduler: impl Scheduler + 'static) -> u32 {
    IS_UNDER_SHUTTLE.store(true, Relaxed);
    let hits = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&hits);
    let mut config = shuttle::Config::new();
    config.silence_warnings = true;
    shuttle::Runner::new(scheduler, config).run(move || {
        shuttle::future::block_on((program.start)());
        counter.fetch_add(take_hit().into(), Relaxed);
    });
    hits.load(Relaxed)
}
