//! How the cost grows with runs, tasks and jobs, and what isolation adds.

#[path = "support/timing.rs"]
mod timing;

use interleavings::{Harness, Isolation, choose, spawn, yield_now};
use timing::best_of;

fn main() {
    // `Isolation::Process` starts this program again, so it has a process to itself.
    if std::env::args().any(|argument| argument == "isolation") {
        return isolation();
    }
    // First, since the peak is the whole process's.
    memory();
    live_tasks();
    jobs();
}

fn harness(runs: u64) -> Harness {
    Harness::new().ignore_env().runs(runs).max_steps(u64::MAX)
}

async fn yielding(tasks: u64, each: u64) {
    let task = move || async move {
        for _ in 0..each {
            yield_now().await;
        }
    };
    for handle in Vec::from_iter((0..tasks).map(|_| spawn(task()))) {
        handle.await.unwrap();
    }
}

fn memory() {
    let body = async || {
        yielding(8, 6).await;
        assert_eq!(choose(2), 0);
    };
    let report = harness(10_000_000).explore(body).unwrap();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!(
        "{} runs, {} failed, {} orders counted: the peak of memory was {}",
        report.runs(),
        report.failed(),
        report.distinct_orders(),
        peak.map_or("not measured, since that needs Linux", str::trim),
    );
}

fn live_tasks() {
    // The same number of steps in all, and every strategy of the portfolio.
    let [few, many] = best_of([&|| drop(harness(3_200).test(|| yielding(1_000, 10))), &|| {
        drop(harness(32).test(|| yielding(100_000, 10)))
    }]);
    println!(
        "a step among 100,000 tasks costs {:.2} of one among 1,000",
        many.div_duration_f64(few)
    );
}

fn jobs() {
    for (tasks, each, runs) in [(10, 100, 10_000), (2, 1, 500_000)] {
        let with_jobs = |jobs| drop(harness(runs).jobs(jobs).test(|| yielding(tasks, each)));
        // Shows what the machine can give: two virtual cores may be halves of one real one.
        let apart = || {
            let half = || drop(harness(runs / 2).test(|| yielding(tasks, each)));
            std::thread::scope(|scope| drop([scope.spawn(half), scope.spawn(half)]));
        };
        let [one, two, apart] = best_of([&|| with_jobs(1), &|| with_jobs(2), &apart]);
        let [gain, limit] = [two, apart].map(|time| one.div_duration_f64(time));
        println!(
            "with {tasks} tasks of {each} yields, two jobs have {gain:.2} times the speed of one, \
             and two separate harnesses {limit:.2}"
        );
    }
}

fn isolation() {
    const RUNS: u64 = 2_000;
    let isolated = |isolation| drop(harness(RUNS).isolation(isolation).test(|| yielding(2, 1)));
    let levels = [Isolation::InProcess, Isolation::Thread, Isolation::Process, Isolation::Sandbox];
    let campaigns = levels.map(|level| move || isolated(level));
    let times = best_of(campaigns.each_ref().map(|campaign| campaign as &dyn Fn()));
    for (level, time) in levels.iter().zip(times) {
        let (ratio, rate) = (time.div_duration_f64(times[0]), RUNS as f64 / time.as_secs_f64());
        println!("{level:?}: {ratio:.0} times the cost in process, {rate:.0} runs a second");
    }
}
