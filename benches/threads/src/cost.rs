//! What a run costs: against a bare fork, with backtraces, and with two jobs.

use std::{
    io, process, thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, WaitOptions, waitpid};
use thread_programs::lockers;

use crate::command::explore;

const ROUNDS: usize = 3;
const RUNS: usize = 2_048;
const FEW_RUNS: usize = 128;

/// One way to call the command on a test in `tests/lockers.rs`.
#[derive(Clone, Copy)]
struct Setup {
    test: &'static str,
    backtrace: &'static str,
    jobs: usize,
    calls_at_once: usize,
}

pub fn compare() {
    let correct = Setup { test: "correct", backtrace: "0", jobs: 1, calls_at_once: 1 };
    let racy = Setup { test: "racy", ..correct };

    let forked = best(|| (0..RUNS).for_each(|_| in_a_fork(lockers::correct))) / RUNS as u32;
    print_costs("a run against a bare fork", correct.time_per_run(), forked);

    let traced = Setup { backtrace: "1", ..racy }.time_per_run();
    print_costs("a racy test's run, RUST_BACKTRACE=1 against 0", traced, racy.time_per_run());

    let [jobs, calls] = [Setup { jobs: 2, ..correct }, Setup { calls_at_once: 2, ..correct }]
        .map(|setup| setup.time_per_run().as_secs_f64().recip());
    let ratio = jobs / calls;
    println!(
        "runs a second, two jobs against two calls: {ratio:.2} ({jobs:.0} against {calls:.0})"
    );
}

fn print_costs(title: &str, time: Duration, base: Duration) {
    println!("{title}: {:.2} ({time:.0?} against {base:.0?})", time.div_duration_f64(base));
}

fn best(work: impl Fn()) -> Duration {
    let time = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    (0..ROUNDS).map(time).min().expect("there is a round")
}

impl Setup {
    /// The difference between two campaigns leaves out Cargo, the opening runs and the diagnosis.
    fn time_per_run(self) -> Duration {
        let [short, long] = [FEW_RUNS, FEW_RUNS + RUNS].map(|runs| best(|| self.call(runs)));
        long.saturating_sub(short) / (RUNS * self.calls_at_once) as u32
    }

    fn call(self, runs: usize) {
        let arguments = format!("--test lockers -- --exact {}", self.test);
        let mut cargo = explore(runs, self.jobs, &arguments);
        cargo.env("RUST_BACKTRACE", self.backtrace);
        let calls = (0..self.calls_at_once).map(|_| cargo.spawn().expect("Cargo starts"));
        for call in Vec::from_iter(calls) {
            let output = call.wait_with_output().unwrap();
            let summary = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.success(), self.test == "correct", "{summary}");
            // A call that ended early would make its runs look cheap.
            assert!(summary.contains(&format!(" {runs} runs")), "{summary}");
        }
    }
}

/// The least that a run with a process of its own can cost. Libtest gives a test a new thread too.
fn in_a_fork(test: fn()) {
    // SAFETY: This process has one thread, so the child inherits no lock that another holds.
    match unsafe { libc::fork() } {
        -1 => panic!("cannot fork: {}", io::Error::last_os_error()),
        0 => process::exit(thread::spawn(test).join().is_err().into()),
        child => {
            let (_, status) = waitpid(Pid::from_raw(child), WaitOptions::empty()).unwrap().unwrap();
            assert_eq!(status.exit_status(), Some(0));
        }
    }
}
