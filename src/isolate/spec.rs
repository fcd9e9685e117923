//! The levels of isolation, and what each of them is given.

use std::{io, sync::Arc, time::Duration};

use interleavings_core::{
    executor::{Body, RunConfig},
    report::Findings,
};

/// What one run shares with the next.
///
/// ```
/// # #[cfg(all(feature = "process", target_os = "linux"))] {
/// use interleavings::{FailureKind, Harness, Isolation, choose};
///
/// let harness = Harness::new().ignore_env().isolation(Isolation::Process);
/// let report = harness.explore(async || {
///     if choose(10) == 7 {
///         std::process::abort();
///     }
/// })?;
/// assert_eq!(report.runs(), 100);
/// assert_eq!(report.failures()[0].kind(), FailureKind::Crash);
/// # }
/// # Ok::<_, interleavings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isolation {
    /// Runs share statics and thread-locals. This is by far the fastest.
    #[default]
    InProcess,
    /// Each run has a new thread, and so new thread-locals. With the feature `seeded-entropy`,
    /// `HashMap` order follows the seed here and under [`Process`](Self::Process).
    Thread,
    /// Each run has a new process, and so new statics. A crash or a timeout fails only that run.
    ///
    /// The test binary is started again and the runs are forked from there. So the test's earlier
    /// code runs again, and a run's writes to captured state stay in its own process. This needs
    /// Linux, and the default feature `process`.
    ///
    /// A failure shows what its run printed, and the output of the other runs is dropped.
    Process,
    /// As [`Process`](Self::Process), and each run also has a loopback network of its own and no
    /// other. What it writes under the working directory and the temporary folder is gone when it
    /// ends. So runs can use fixed ports and paths, with any number of jobs.
    ///
    /// This needs Linux 5.11 with user namespaces, and no privileges. It keeps tests apart, and is
    /// no defence against hostile code.
    Sandbox,
}

impl Isolation {
    pub(crate) fn forks(self) -> bool {
        matches!(self, Self::Process | Self::Sandbox)
    }
}

/// What the runs of one harness have in common.
#[derive(Clone, Copy)]
pub(crate) struct RunSpec<'a> {
    pub body: &'a dyn Body,
    pub config: RunConfig,
    pub isolation: Isolation,
    /// The name for a run's own thread, so that a panic's message reads as it would on the test's.
    pub thread_name: &'a str,
    #[cfg_attr(not(all(feature = "process", target_os = "linux")), expect(dead_code))]
    pub timeout: Duration,
}

/// Why runs cannot be made where they should be.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Unavailable {
    Thread(String),
    Process(String),
}

impl Unavailable {
    pub fn thread(error: io::Error) -> Self {
        Self::Thread(error.to_string())
    }

    pub fn process(reason: impl Into<String>) -> Self {
        Self::Process(reason.into())
    }
}

/// What came of one of the test's earlier harnesses whose runs had processes.
pub(crate) type EarlierResult = Arc<Result<Findings, Unavailable>>;
