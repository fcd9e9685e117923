//! The public face of the harness.

use std::time::Duration;

use interleavings_core::{
    executor::{Body, RunKind, run_unhosted},
    model::Schedule,
    search::Search,
};

use crate::isolate::Isolation;

/// Runs a test body many times, with settings.
///
/// [Environment variables](crate#environment-variables) override the settings of the outermost
/// harness, unless it has [`ignore_env`](Self::ignore_env) or [`replay`](Self::replay).
///
/// ```
/// use interleavings::{Harness, spawn, yield_now};
///
/// Harness::new().runs(1_000).jobs(2).strict_wakers(true).test(async || {
///     let (left, right) = (spawn(yield_now()), spawn(yield_now()));
///     futures::try_join!(left, right).map(drop)
/// });
/// ```
#[derive(Clone, Debug)]
#[must_use = "a harness does nothing until `test` or `explore` is called"]
pub struct Harness {
    pub(super) runs: Option<u64>,
    pub(super) seed: u64,
    pub(super) max_steps: u64,
    pub(super) ignores_env: bool,
    pub(super) allow_task_panics: bool,
    pub(super) search: Search,
    pub(super) jobs: usize,
    pub(super) time_budget: Option<Duration>,
    pub(super) replay: Option<Schedule>,
    pub(super) regressions: Vec<Schedule>,
    pub(super) diagnose: bool,
    pub(super) strict_wakers: bool,
    pub(super) latency: Duration,
    pub(super) host: fn(&dyn Body),
    pub(super) has_tokio: bool,
    pub(super) kind: RunKind,
    pub(super) isolation: Isolation,
    pub(super) timeout: Duration,
    pub(super) deny_warnings: bool,
}

impl Default for Harness {
    fn default() -> Self {
        Self {
            runs: None,
            seed: 0,
            max_steps: 1_000_000,
            ignores_env: false,
            allow_task_panics: false,
            search: Search::default(),
            jobs: 1,
            time_budget: None,
            replay: None,
            regressions: Vec::new(),
            diagnose: true,
            strict_wakers: false,
            latency: Duration::ZERO,
            host: run_unhosted,
            has_tokio: false,
            kind: RunKind::Library,
            isolation: Isolation::default(),
            timeout: Duration::from_secs(60),
            deny_warnings: false,
        }
    }
}

impl Harness {
    /// 100 runs, from seed 0, on one job.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many runs to make: 100 by default, and at least 1.
    pub fn runs(mut self, runs: u64) -> Self {
        self.runs = Some(runs);
        self
    }

    /// The seed of the first run. The harness picks those that follow.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// The steps after which a run fails as an endless loop: 1,000,000 by default.
    ///
    /// A run that the harness has held up, with cancellations, delays and the like or with a clock
    /// that stood still, first gets as many steps again without that.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.max_steps = steps;
        self
    }

    /// Ignores `INTLVR`, `INTLVS` and the other variables, for a test that asserts on its report.
    pub fn ignore_env(mut self) -> Self {
        self.ignores_env = true;
        self
    }

    /// Sends a spawned task's panic to its handle, where by default it fails the run.
    ///
    /// ```
    /// use interleavings::{Harness, spawn};
    ///
    /// Harness::new().runs(1).allow_task_panics(true).test(async || {
    ///     let worker = spawn(async { panic!("out of stock") });
    ///     assert!(worker.await.unwrap_err().is_panic());
    /// });
    /// ```
    pub fn allow_task_panics(mut self, allow: bool) -> Self {
        self.allow_task_panics = allow;
        self
    }

    /// How to look for failing runs: [`Search::Portfolio`] by default.
    pub fn search(mut self, search: Search) -> Self {
        self.search = search;
        self
    }

    /// How many threads make runs, from 1 to 1,024. For a fixed number of runs, the report is the
    /// same with any. [`Search::Exhaustive`] uses one.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.jobs = jobs;
        self
    }

    /// Keeps making runs for this much real time, up to [`runs`](Self::runs) if that was set. A run
    /// that has begun is finished.
    pub fn time_budget(mut self, budget: Duration) -> Self {
        self.time_budget = Some(budget);
        self
    }

    /// Makes one run, which follows `schedule`, and ignores the environment. See [`Schedule`].
    ///
    /// If the code has changed so that the schedule's choices cannot be made, and the run passes,
    /// the result is [`Error::ScheduleDoesNotFit`](crate::Error::ScheduleDoesNotFit).
    pub fn replay(mut self, schedule: Schedule) -> Self {
        self.replay = Some(schedule);
        self
    }

    /// Guards against the return of a rare failure. It may be given several times.
    ///
    /// Before the seeded runs, the harness tries the order of `schedule`, as nearly as the code now
    /// allows, and up to 1,000 orders that are close to it. Unlike with [`replay`](Self::replay), it
    /// is no error if the schedule does not fit. Of these runs, the report counts only one that fails.
    ///
    /// ```should_panic
    /// use interleavings::{Harness, choose};
    ///
    /// Harness::new().regression("s1-001TP1TP10VH4VGo".parse().unwrap()).test(async || {
    ///     let _ = choose(2); // This line came after the schedule was recorded.
    ///     assert_ne!(choose(10_000), 4_242);
    /// });
    /// ```
    pub fn regression(mut self, schedule: Schedule) -> Self {
        self.regressions.push(schedule);
        self
    }

    /// Whether each distinct failure is confirmed, shrunk and explained, as it is by default. That
    /// runs the body again, and never changes the counts.
    pub fn diagnose(mut self, diagnose: bool) -> Self {
        self.diagnose = diagnose;
        self
    }

    /// Sometimes polls with no wake-up, and sometimes with a new waker, after which the old one is
    /// dead. The `Future` contract allows both, and hand-written futures often forget it.
    pub fn strict_wakers(mut self, strict: bool) -> Self {
        self.strict_wakers = strict;
        self
    }

    /// Lets a wrap's request and its reply each take up to `max` of virtual time, so that timeouts
    /// race with it. By default they take none.
    pub fn latency(mut self, max: Duration) -> Self {
        self.latency = max;
        self
    }

    /// Hosts each run in a current-thread tokio runtime with a paused clock, so that
    /// `tokio::spawn`, `tokio::time` and crates built on them run unchanged.
    ///
    /// Under `cargo interleavings`, these runs also get the command's choices.
    ///
    /// ```
    /// use std::time::Duration;
    /// use interleavings::{Harness, time};
    ///
    /// Harness::new().runs(1).tokio().test(async || {
    ///     tokio::time::sleep(Duration::from_secs(60)).await;
    ///     assert_eq!(time::elapsed(), Duration::from_secs(60));
    /// });
    /// ```
    #[cfg(feature = "tokio")]
    pub fn tokio(mut self) -> Self {
        (self.host, self.has_tokio) = (crate::tokio_host::run, true);
        if crate::isolate::engine_hosts_tokio() {
            self.kind = RunKind::Harness;
        }
        self
    }

    /// What runs share with each other: [`Isolation::InProcess`] by default.
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.isolation = isolation;
        self
    }

    /// A limit in real time: 60 seconds by default.
    ///
    /// Under [`Isolation::Process`], a run that lasts longer is stopped, and fails as a
    /// [`Timeout`](crate::FailureKind::Timeout). Otherwise it limits each poll. A poll cannot be
    /// stopped, so the harness prints the seed and **ends the process**, except under `INTLVS`.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Makes [`test`](Self::test) fail where it would warn that a pass proves little.
    ///
    /// ```should_panic
    /// // Nothing here is concurrent, so all the runs have one order.
    /// interleavings::Harness::new().ignore_env().deny_warnings(true).test(async || {});
    /// ```
    pub fn deny_warnings(mut self, deny: bool) -> Self {
        self.deny_warnings = deny;
        self
    }
}
