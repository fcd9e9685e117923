//! What the command and the engine in a test's process say to each other.
//!
//! The command starts the program with a [`Role`] in its environment, and with one end of a socket
//! as its standard input. The engine takes both before `main`, and gives the program an empty input.
//! It sends [`Message`]s. If it serves runs, it is sent a [`RunRequest`](crate::executor::RunRequest)
//! for each, and a request with no briefing keeps the last one.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use interleavings_protocol::NetworkFaults;
use serde::{Deserialize, Serialize};

use super::account::Account;
use crate::{
    executor::{RunConfig, RunKind, RunResult},
    model::{Entry, Fault, Place, Site},
    search::Search,
};

/// What the engine does in a process. With none, it only serves the library's harnesses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    /// Where the code that is explored begins.
    pub start: Start,
    /// A folder, not yet made, in which to stage a sandbox. If it is given, each served run has a
    /// sandbox, and the ordinary run enters one before `main`. A failure to do so is sent as
    /// `Refused`.
    pub sandbox: Option<PathBuf>,
    /// The other hosts that the test may reach in every run.
    pub allowed_hosts: Vec<IpAddr>,
    /// What the runs to be served share. It is `None` for the ordinary run, in which the engine
    /// only watches.
    pub serving: Option<Serving>,
    /// Whether this is an ordinary run after which the test may be searched.
    pub precedes_search: bool,
}

impl Role {
    /// The environment variable that holds the role, as JSON.
    pub const VARIABLE: &str = "INTLV_INTERNAL_ROLE";
}

/// Where a run begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// A run begins on the first thread that libtest starts, under `--exact NAME --test-threads=1`.
    Test,
    /// A run begins before `main`.
    Main,
}

/// What the runs of one test have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Serving {
    /// The line that reports give for the test's own thread.
    pub place: Place,
    /// The settings of each run.
    pub rules: Rules,
    /// The folder in which a run makes its `temp_dir`. The command clears it.
    pub scratch: PathBuf,
}

/// The part of a [`RunConfig`] that can be sent to the engine.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rules {
    /// How a seed selects the run's strategy.
    pub search: Search,
    /// The steps after which a run fails as an endless loop.
    pub max_steps: u64,
    /// Whether a task's panic goes to its handle, and so does not fail the run.
    pub allow_task_panics: bool,
    /// Whether futures also get needless polls and new wakers, as their contract allows.
    pub strict_wakers: bool,
    /// The most virtual time that a wrap's request or reply may take.
    pub latency: Duration,
    /// What may go wrong with a run's connections.
    pub faults: NetworkFaults,
    /// Whether panics reach the panic hook.
    pub shows_panics: bool,
}

impl Rules {
    /// The rules that `config` has.
    pub fn of(config: &RunConfig) -> Self {
        Self {
            search: config.search,
            max_steps: config.max_steps,
            allow_task_panics: config.allow_task_panics,
            strict_wakers: config.strict_wakers,
            latency: config.latency,
            faults: config.faults,
            shows_panics: config.shows_panics,
        }
    }

    /// The settings of a run that follows these rules.
    pub fn config(self, site: Site, kind: RunKind) -> RunConfig {
        RunConfig {
            search: self.search,
            max_steps: self.max_steps,
            allow_task_panics: self.allow_task_panics,
            strict_wakers: self.strict_wakers,
            latency: self.latency,
            faults: self.faults,
            shows_panics: self.shows_panics,
            ..RunConfig::new(site, kind)
        }
    }
}

/// One line from the engine. A process that is killed may leave part of a line, which is skipped.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// The ordinary run has done this for the first time.
    Saw(Sighting),
    /// A harness has ended, with this verdict as JSON.
    Verdict(String),
    /// The engine waits for its first request.
    Ready {
        /// Whether the engine forks for each run. If not, the process makes one run itself and
        /// ends, and sends no `Forked` or `Exited`.
        forks: bool,
    },
    /// Runs cannot be made, for this reason.
    Refused(String),
    /// The run is made by the process with this number, which leads a process group.
    Forked(i32),
    /// A part of a recorded run's trace, sent at once so that a crash can be explained.
    Entry(Box<Entry>),
    /// The run is over, though its process goes on to give libtest's judgement. After a fault it only
    /// tidies up, and is killed if that takes long.
    Ended(Box<Ended>),
    /// The run's process has ended, with this status from `wait`. This is a run's last message.
    Exited(i32),
}

/// What an ordinary run can show about its test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sighting {
    /// Its process has the engine. Without this sighting, the lack of the others proves nothing.
    Engine,
    /// The test has a second thread, a task, a `select!`, a `join!` or one of the library's
    /// wrappers.
    Overlap,
    /// It polls the futures of a `FuturesUnordered`, which only a tokio runtime can make overlap.
    Set,
    /// The test builds a tokio runtime.
    Runtime,
    /// The test calls a `Harness`, which makes its own runs.
    Harness,
    /// The test calls a function of the library's that panics outside a run, so this run proves
    /// nothing.
    NeedsRun,
    /// The test has left the check of an `Operations` to the search, and so has not made it.
    WorkLeft,
    /// The test makes or accepts a TCP or Unix connection.
    Connection,
    /// The test reaches this host, which is not this one and is not allowed.
    OtherHost(IpAddr),
}

/// What the engine knows of a run that is over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ended {
    /// The run's result. It has a fault only if the engine found one, such as a deadlock or a
    /// task's panic.
    pub result: RunResult,
    /// The run's last panic, which explains the failure if libtest judges that the test has failed.
    pub last_panic: Option<Fault>,
    /// What else the command judges the run by.
    pub account: Account,
}
