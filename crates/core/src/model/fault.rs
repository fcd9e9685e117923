//! Why one run failed.

use std::fmt;

use super::{Place, Wording};

/// The way in which a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The body, a task or a callback panicked.
    Panic,
    /// The body returned `Err`.
    Error,
    /// The body was waiting, and nothing was left that could wake it.
    Deadlock,
    /// The run took more steps than `Harness::max_steps` allows.
    StepLimit,
    /// A `must_call` callback was never called.
    NeverCalled,
    /// A `must_call` callback was called a second time.
    CalledTwice,
    /// The run's process outlasted `Harness::timeout`.
    Timeout,
    /// The run's process aborted, was killed by a signal, or exited early.
    Crash,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Panic => "panic",
            Self::Error => "error",
            Self::Deadlock => "deadlock",
            Self::StepLimit => "step limit",
            Self::NeverCalled => "never called",
            Self::CalledTwice => "called twice",
            Self::Timeout => "timeout",
            Self::Crash => "crash",
        })
    }
}

/// Lets the kind cross between processes without making serde a part of the public API.
#[cfg(feature = "serde")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(remote = "FailureKind")]
enum KindOnTheWire {
    Panic,
    Error,
    Deadlock,
    StepLimit,
    NeverCalled,
    CalledTwice,
    Timeout,
    Crash,
}

/// Two failures are the same bug when their keys are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct BugKey {
    /// The way in which the run failed.
    #[cfg_attr(feature = "serde", serde(with = "KindOnTheWire"))]
    pub kind: FailureKind,
    /// The lines that identify the bug, sorted and each once.
    pub places: Vec<Place>,
    /// Tells apart the crashes, which have no place.
    pub text: String,
    /// Tells apart the `Err` results.
    pub wording: Wording,
}

impl BugKey {
    /// Whether two keys differ in no more than an error's wording, which may vary as a panic's
    /// does.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.places, &self.text) == (other.kind, &other.places, &other.text)
    }
}

/// Why one run failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Fault {
    /// What identifies the bug among those of other runs.
    pub key: BugKey,
    /// The panic's message, the error's text, or a description of what went wrong.
    pub message: String,
    /// What else the reader should know, a sentence each.
    pub notes: Vec<String>,
    /// What the run printed, if it had a process of its own.
    pub output: String,
    /// For a hang, the step at which each task was last polled.
    pub last_polls: Vec<u64>,
    /// For a hang, whether an async task is blocked in the middle of a poll.
    pub has_blocked_poll: bool,
}

impl Fault {
    /// A fault that is identified by its kind and its source lines.
    pub fn at(kind: FailureKind, places: impl IntoIterator<Item = Place>, message: String) -> Self {
        let mut places: Vec<_> = places.into_iter().collect();
        places.sort();
        places.dedup();
        let key = BugKey { kind, places, text: String::new(), wording: Wording::default() };
        let (notes, output, last_polls) = Default::default();
        Self { key, message, notes, output, last_polls, has_blocked_poll: false }
    }

    /// A failure with no source line, which `text` identifies instead.
    pub fn known_by(kind: FailureKind, text: String, message: String) -> Self {
        let mut fault = Self::at(kind, [], message);
        fault.key.text = text;
        fault
    }

    /// The fault of a body that returned `Err`.
    pub fn error(message: String) -> Self {
        let mut fault = Self::at(FailureKind::Error, [], message);
        fault.key.wording = Wording::of(&fault.message);
        fault
    }

    /// Whether the run was deadlocked or reached its step limit.
    pub fn is_hang(&self) -> bool {
        matches!(self.key.kind, FailureKind::Deadlock | FailureKind::StepLimit)
    }

    /// Whether the run met one of our limits, and so might have passed had it gone on.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.key.kind, FailureKind::Timeout | FailureKind::StepLimit)
    }

    /// The first paragraph of the message. A table may follow it, which would not fit on one line.
    pub fn opening(&self) -> &str {
        self.message.trim_start().split("\n\n").next().unwrap_or_default()
    }

    /// A title such as `panic at tests/bank.rs:12`. A hang lists its places in its message instead.
    pub fn title(&self) -> String {
        match self.key.places.first() {
            Some(place) if !self.is_hang() => format!("{} at {place}", self.key.kind),
            _ => self.key.kind.to_string(),
        }
    }
}
