//! What a schedule of the command's carries beside its choices, so that it needs no earlier run.

use std::time::Duration;

/// All that the command had learned of a test when it recorded a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Terms {
    /// A short digest of the program, by which a replay tells whether that has changed.
    pub build: u64,
    /// Whether random bytes are new in each run, since the test names things with them.
    pub has_fresh_entropy: bool,
    /// Whether the clock keeps pace with real time, since the test depends on that.
    pub keeps_pace: bool,
    /// Whether the date is the real one, since the test meets processes that read that.
    pub has_real_date: bool,
    /// The steps at which the run has hung.
    pub step_limit: u64,
    /// The processor time at which the run has hung, in whole seconds.
    pub processor_limit: Option<Duration>,
    /// The real time after which the clock stops keeping pace, in whole seconds.
    pub patience: Option<Duration>,
    /// The digests of the lines at which tasks panic in every order.
    pub expected_panics: Vec<u64>,
}

impl Terms {
    pub(super) fn numbers(&self) -> Vec<u64> {
        let switches = [self.has_fresh_entropy, self.keeps_pace, self.has_real_date];
        let head = [
            self.build,
            switches.into_iter().rev().fold(0, |bits, is_on| bits << 1 | u64::from(is_on)),
            self.step_limit,
            self.processor_limit.map_or(0, |limit| limit.as_secs()),
            self.patience.map_or(0, |limit| limit.as_secs()),
            self.expected_panics.len() as u64,
        ];
        [&head[..], &self.expected_panics].concat()
    }

    pub(super) fn from_numbers(numbers: &mut impl Iterator<Item = u64>) -> Option<Self> {
        let (build, switches, step_limit) = (numbers.next()?, numbers.next()?, numbers.next()?);
        let time = |seconds| (seconds > 0).then(|| Duration::from_secs(seconds));
        Some(Self {
            build,
            has_fresh_entropy: switches & 1 != 0,
            keeps_pace: switches & 2 != 0,
            has_real_date: switches & 4 != 0,
            step_limit,
            processor_limit: time(numbers.next()?),
            patience: time(numbers.next()?),
            expected_panics: (0..numbers.next()?).map(|_| numbers.next()).collect::<Option<_>>()?,
        })
    }
}
