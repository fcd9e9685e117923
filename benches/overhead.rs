//! What the scheduler costs: per run, per step, per spawn and per wrap.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use interleavings::{Harness, async_wrap, spawn, yield_now};

/// A multiple of the portfolio's size, so that every strategy has its share.
const RUNS: u64 = 320;
const TASKS: u64 = 10;
const EACH: u64 = 100;

/// Criterion's throughput is in the things that `name` names, of which a run has `per_run`.
fn measure(
    criterion: &mut Criterion,
    name: &str,
    runs: u64,
    per_run: u64,
    body: impl AsyncFn() + Sync,
) {
    let harness = Harness::new().ignore_env().runs(runs);
    let mut group = criterion.benchmark_group("overhead");
    group.throughput(Throughput::Elements(runs * per_run)).sample_size(30);
    group.bench_function(name, |bencher| {
        bencher.iter(|| assert_eq!(harness.explore(&body).unwrap().failed(), 0));
    });
}

async fn in_several_tasks<F: Future<Output = ()> + 'static>(operation: fn() -> F) {
    for _ in 0..TASKS {
        spawn(async move {
            for _ in 0..EACH {
                operation().await;
            }
        });
    }
}

fn overhead(criterion: &mut Criterion) {
    measure(criterion, "run", 100 * RUNS, 1, async || {});
    measure(criterion, "step", RUNS, TASKS * EACH, || in_several_tasks(yield_now));
    measure(criterion, "spawn", RUNS, EACH, async || (0..EACH).for_each(|_| drop(spawn(async {}))));
    measure(criterion, "wrap", RUNS, TASKS * EACH, || in_several_tasks(|| async_wrap(async {})));
}

criterion_group!(benches, overhead);
criterion_main!(benches);
